//! Syntax that device code cannot use.

use cupric as cp;

#[cp::kernel]
pub fn syntax(x: &mut [f32]) {
    let all = vec![1.0]; //~ `vec!` does not run on the device
    match [x[0], x[1]] { [1.0, y] | [y, 1.0] if y > 0.0 => {} _ => {} } //~ give each its own arm
    #[cfg(test)] //~ put it on the whole function
    cp::gpu::sync_threads();
    x[0] = all[0];
    {
        const _INNER: f32 = 1.0; //~ at the function's top level
    }
}
