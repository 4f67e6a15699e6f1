//! Views, joins and other rearrangements. A view costs nothing until it is read, so its row copies
//! it.

use cupric::Pad;

use super::*;

fn copies(pieces: Vec<Expr<f32>>) -> Vec<Expr<f32>> {
    pieces.into_iter().map(Expr::copy).collect()
}

rows! { |n, rng|
    copy(B; a = f(n)) => a.copy();
    slice_shifted(B; a = f(n)) => a.slice(s![1..]).copy();
    slice_stepped(B; a = f(n)) => a.slice(s![..;2]).copy();
    t(side(8192); a = f([n, n])) => a.t().copy();
    transpose_u8(side(16384); a = bytes([n, n])) => a.transpose().copy();
    permute_image_u8(side(4096); a = bytes([n, n, 3])) => a.permute([1, 0, 2]).ascontiguousarray();
    moveaxis(side(4096); a = f([n, n, 3])) => a.moveaxis(2, 0).copy();
    swapaxes(side(1024); a = f([n, 64, n])) => a.swapaxes(1, 2).copy();
    reshape(side(4096); a = f([n, n, 4])) => a.t().reshape([n, 4 * n]);
    ravel(side(8192); a = f([n, n])) => a.slice(s![.., 1..]).ravel();
    flatten(side(8192); a = f([n, n])) => a.t().flatten();
    broadcast_to(side(8192); a = f(n)) => a.broadcast_to([n, n]).copy();
    expand_dims(N; a = f(n)) => a.expand_dims(1).copy();
    squeeze(N; a = f([1, n, 1])) => a.squeeze().copy();
    squeeze_axes(N; a = f([1, n, 1])) => a.squeeze_axes(2).copy();
    atleast_1d(N; a = f(n)) => a.atleast_1d().copy();
    atleast_2d(N; a = f(n)) => a.atleast_2d().copy();
    atleast_3d(N; a = f(n)) => a.atleast_3d().copy();
    view(B; a = f(n)) => a.view::<i32>() >> 23;
    field(N; a = points(n)) => a.field::<f32>("y").copy();
    flip(B; a = f(n)) => a.flip(0).copy();
    fliplr(side(8192); a = f([n, n])) => a.fliplr().copy();
    flipud(side(8192); a = f([n, n])) => a.flipud().copy();
    rot90(side(8192); a = f([n, n])) => a.rot90(1).copy();
    rot90_axes(side(4096); a = f([3, n, n])) => a.rot90_axes(3, [1, 2]).copy();
    roll(B; a = f(n)) => a.roll(5, 0);
    roll_axes(side(8192); a = f([n, n])) => a.roll_axes([1, -1], [0, 1]);
    pad_constant(side(8192); a = f([n, n])) => a.pad(2, Pad::Constant(0.0));
    pad_reflect(side(8192); a = f([n, n])) => a.pad(2, Pad::Reflect);
    tile(side(2048); a = f([n, n])) => a.tile([4, 4]);
    repeat(N; a = f(n)) => a.repeat(3, 0);
    repeat_each(Q; a = f(n), k = ints(8, n)) => a.repeat_each(&k, 0);
    sliding_window_view(N; a = f(n)) => a.sliding_window_view([4], 0).copy();
    concat8_flat(elements(8 * K * K); p = many(8, n)) => cp::concatenate(&p, 0);
    concat3_axis1(count(256 * K); p = many(3, [n, 64])) => cp::concatenate(&p, 1);
    concat100_axis0(count(K); p = many(100, [n, 64])) => cp::concatenate(&p, 0);
    concat100_axis1(count(128 * K); p = many(100, [n, 2])) => cp::concatenate(&p, 1);
    append(N; a = f(n), b = f(n)) => a.append(&b, 0);
    stack(Q; p = many(16, n)) => cp::stack(&p, 0);
    stack_last(N; p = many(3, n)) => cp::stack(&p, -1);
    hstack(side(4096); p = many(2, [n, n])) => cp::hstack(&p);
    vstack(side(4096); p = many(2, [n, n])) => cp::vstack(&p);
    dstack(side(4096); p = many(3, [n, n])) => cp::dstack(&p);
    column_stack(Q; p = many(8, n)) => cp::column_stack(&p);
    split(count(256 * K); a = f([n, 256])) => a.split(4, 1).map(copies);
    split_at(B; a = f(n)) => a.split_at([100, n / 2], 0).map(copies);
    array_split(B; a = f(n)) => a.array_split(7, 0).map(copies);
    diag(side(8192); a = f(n)) => a.diag();
    diag_at(side(8192); a = f(n)) => a.diag_at(1);
    diagonal(side(8192); a = f([n, n]).partly_used()) => a.diagonal().copy();
    diagonal_at(count(K * K); a = f([n, 4, 4])) => a.diagonal_at(1, [1, 2]).copy();
    trace(side(8192); a = f([n, n]).partly_used()) => a.trace();
    trace_at(count(K * K); a = f([n, 4, 4])) => a.trace_at(0, [1, 2]);
    tril(side(8192); a = f([n, n])) => a.tril();
    triu(side(8192); a = f([n, n])) => a.triu();
    tril_at(count(K * K); a = f([n, 8, 8])) => a.tril_at(-1);
    triu_at(side(8192); a = f([n, n])) => a.triu_at(1);
    asfortranarray(side(8192); a = f([n, n])) => a.asfortranarray();
    matrix_transpose(count(16 * K); a = f([n, 32, 32])) => a.matrix_transpose().copy();
    slice_axis(side(8192); a = f([n, n])) => a.slice_axis(s![1..], 1).copy();
    unstack(N; a = f([n, 3])) => Vec::from_iter(a.unstack(1)?.iter().map(cp::copy));
    collect(count(64); a = f([n, 64 * K])) => a.into_iter().rev().collect::<Expr<f32>>();
    broadcast_arrays(side(4096); a = f([n, 1]), b = f(n))
        => cp::broadcast_arrays([&a, &b]).map(cp::copy);
    packbits(B; m = mask(n)) => m.packbits(..);
    packbits_with(B; m = mask(n)) => m.packbits_with(.., cp::BitOrder::Little);
    unpackbits(N; a = bytes(n)) => a.unpackbits(..);
    unpackbits_with(N; a = bytes(n)) => a.unpackbits_with(.., cp::BitOrder::Little);
}
