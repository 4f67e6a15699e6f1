//! Texture objects. A GPU's hardware and the CPU device's software must give the same values.

use cupric::texture::{Address, Filter, Options, Texture};
use cupric::{self as cp, ElementwiseKernel, ErrorKind, Graph, prelude::*};

use crate::support::kernels::{compile, fused, launch};
use crate::support::{assert_fails, process};

/// The values of an expression in the texture `t`, for each of the numbers `x`.
#[track_caller]
fn sampled(texture: &Texture, expression: &str, points: &[f32]) -> Vec<f64> {
    let kernel = compile(&format!(
        r#"extern "C" __global__ void run(cudaTextureObject_t t, const float* points, double* out) {{
            const float x = points[threadIdx.x];
            out[threadIdx.x] = {expression};
        }}"#
    ));
    let mut out = cp::zeros::<f64>([points.len()]).eval().unwrap();
    let arguments = (texture, cp::asarray(points).unwrap(), &mut out);
    launch(&kernel, Grid::new(1, points.len()), arguments).unwrap();
    out.to_vec().unwrap()
}

#[test]
fn address_modes_and_filters_follow_cudas_rules() -> cp::Result<()> {
    let texels = cp::asarray(&[1.0f32, 2.0, 4.0, 8.0])?;
    let places = [-1.25f32, -0.25, 0.0, 0.75, 2.0, 3.75, 4.25, 5.5];
    for (address, nearest, linear) in [
        (Address::Clamp, [1, 1, 1, 1, 4, 8, 8, 8], [1.0, 1.0, 1.0, 1.25, 3.0, 8.0, 8.0, 8.0]),
        (Address::Border, [9, 9, 1, 1, 4, 8, 9, 9], [9.0, 7.0, 5.0, 1.25, 3.0, 8.25, 8.75, 9.0]),
        (Address::Wrap, [4, 8, 1, 1, 4, 8, 1, 2], [5.0, 6.25, 4.5, 1.25, 3.0, 6.25, 2.75, 2.0]),
        (Address::Mirror, [2, 1, 1, 1, 4, 8, 8, 4], [1.75, 1.0, 1.0, 1.25, 3.0, 8.0, 8.0, 4.0]),
    ] {
        let options = Options::new().address(address).border([9.0; 4]);
        for (filter, expected) in
            [(Filter::Nearest, nearest.map(f64::from)), (Filter::Linear, linear)]
        {
            let read = |options: Options, points: [f32; 8]| -> cp::Result<_> {
                let texture = Texture::new(&texels, options.filter(filter))?;
                Ok(sampled(&texture, "tex1D<float>(t, x)", &points))
            };
            let normalized = read(options.normalized_coordinates(), places.map(|x| x / 4.0))?;
            assert_eq!(normalized, expected, "{address:?}, {filter:?}");
            if matches!(address, Address::Clamp | Address::Border) {
                assert_eq!(read(options, places)?, expected, "{address:?}, {filter:?}");
            }
        }
    }
    let ramp = Texture::new(cp::asarray(&[0.0f32, 256.0])?, Options::new().filter(Filter::Linear))?;
    assert_eq!(sampled(&ramp, "tex1D<float>(t, x)", &[0.6, 0.7, 0.801]), [26.0, 51.0, 77.0]);
    Ok(())
}

#[test]
fn x_runs_along_the_last_axis() -> cp::Result<()> {
    let linear = Options::new().filter(Filter::Linear);
    let volume = cp::arange(0.0f32, 30.0, 1.0).reshape([2, 3, 5]).eval()?;
    let texture = Texture::new(&volume, linear)?;
    assert_eq!(sampled(&texture, "tex3D<float>(t, x, 2, 1.5f)", &[0.5, 4.0]), [22.5, 26.0]);
    assert_eq!(sampled(&texture, "tex3D<float>(t, 1.5f, 0.5f, x)", &[0.5, 1.0]), [1.0, 8.5]);

    let modes = [Address::Clamp, Address::Border, Address::Clamp];
    let texture = Texture::new(volume.slice(s![1]).t(), Options::new().addresses(modes))?;
    assert_eq!(sampled(&texture, "tex2D<float>(t, x, 4)", &[-1.0, 1.0, 7.0]), [19.0, 24.0, 29.0]);
    assert_eq!(sampled(&texture, "tex2D<float>(t, 0, x)", &[-1.0, 1.0, 7.0]), [0.0, 16.0, 0.0]);
    let framed = Texture::new(volume.slice(s![1]), linear.address(Address::Border))?;
    assert_eq!(sampled(&framed, "tex2D<float>(t, 1.5f, x)", &[0.0, 1.5]), [8.0, 21.0]);
    Ok(())
}

#[test]
fn every_type_of_texel_is_read() -> cp::Result<()> {
    let pairs = cp::asarray(&ndarray::array![[1, 2], [3, 100]])?;
    macro_rules! check {
        ($type:ty, $vector:literal) => {
            let texture = Texture::new(pairs.cast::<$type>(), Options::new().channels(2))?;
            let read = format!("1000.0 * tex1D<{0}>(t, x).x + tex1D<{0}>(t, x).y", $vector);
            assert_eq!(sampled(&texture, &read, &[0.0, 1.0]), [1002.0, 3100.0]);
        };
    }
    check!(i8, "char2");
    check!(u8, "uchar2");
    check!(i16, "short2");
    check!(u16, "ushort2");
    check!(i32, "int2");
    check!(u32, "uint2");
    check!(f16, "float2");
    check!(f32, "float2");

    let pixel = Array::from_slice(&[-128i8, 0, 127, -127], [1, 1, 4])?;
    let texture = Texture::new(pixel, Options::new().channels(4).normalized_values())?;
    let read = "(&static_cast<const float4&>(tex2D<float4>(t, 0, 0)).x)[int(x)]";
    assert_eq!(sampled(&texture, read, &[0.0, 1.0, 2.0, 3.0]), [-1.0, 0.0, 1.0, -1.0]);

    let long = Texture::new(cp::arange(-5, 200_000, 1), Options::new().linear_memory())?;
    let fetched = sampled(&long, "tex1Dfetch<int>(t, int(x))", &[0.0, 200_004.0, 200_005.0, -1.0]);
    assert_eq!(fetched, [-5.0, 199_999.0, 0.0, 0.0]);
    Ok(())
}

#[test]
fn a_texture_is_a_copy_that_its_readers_keep_alive() -> cp::Result<()> {
    // SAFETY: the texture has one axis, and is read as floats.
    let read = unsafe { ElementwiseKernel::new("U t, T x", "T y", "y = tex1D<T>(t, x)", "read")? };
    let mut texels = cp::asarray(&[1.0f32, 2.0, 0.0])?;
    let texture = Texture::new(&texels, Options::new())?;
    let next = compile(
        r#"extern "C" __global__ void run(cudaTextureObject_t t, float* x) { *x = tex1D<float>(t, *x); }"#,
    );
    let shared = texture.clone();
    let step = move |x: &mut Array<f32>| launch(&next, Grid::new(1, 1), (&shared, x));
    let mut graph = Graph::record(&cp::zeros::<f32>([1]).eval()?, step)?;
    let later = read.call::<f32>((texture.handle(), &texels)) * 2;
    drop(texture);
    texels.assign(s![..], 7.0)?;
    assert_eq!(fused(later), [4.0, 0.0, 2.0]);
    graph.replay(5)?;
    assert_eq!(graph.state()?.item()?, 2.0);
    Ok(())
}

#[test]
fn what_a_texture_cannot_be_is_named() -> cp::Result<()> {
    let plain = Options::new();
    let floats = |shape: &[usize], options| Texture::new(cp::zeros::<f32>(shape), options);
    let integers = |options| Texture::new(cp::zeros::<i32>([4]), options);
    assert_fails(Texture::new(cp::zeros::<f64>([4]), plain), ErrorKind::Type, &["float64"]);
    assert_fails(floats(&[2, 2, 2, 2], plain), ErrorKind::Shape, &["(2, 2, 2, 2)"]);
    assert_fails(floats(&[3, 0], plain), ErrorKind::Shape, &["(3, 0)"]);
    assert_fails(floats(&[131_073], plain), ErrorKind::Shape, &["131072"]);
    assert_fails(floats(&[2, 2], plain.linear_memory()), ErrorKind::Shape, &["linear memory"]);
    assert_fails(floats(&[2, 3], plain.channels(3)), ErrorKind::Value, &["not 3"]);
    assert_fails(floats(&[2, 3], plain.channels(4)), ErrorKind::Shape, &["(2, 3)", "4 channel"]);
    assert_fails(floats(&[2], plain.address(Address::Wrap)), ErrorKind::Value, &["Wrap"]);
    let filtered = plain.filter(Filter::Linear);
    assert_fails(floats(&[2], filtered.linear_memory()), ErrorKind::Value, &["no filter"]);
    assert_fails(integers(filtered), ErrorKind::Value, &["linear filter", "int32"]);
    assert_fails(integers(plain.normalized_values()), ErrorKind::Value, &["8 or 16 bits"]);
    assert_fails(integers(plain.border([1.0; 4])), ErrorKind::Value, &["border"]);

    let kernel = compile(r#"extern "C" __global__ void run(const float* x) {}"#);
    let misfit = launch(&kernel, Grid::new(1, 1), &integers(plain)?);
    assert_fails(misfit, ErrorKind::Launch, &["const float* x", "a texture"]);
    let recorded = Graph::record(&cp::asarray(&[1])?, |_| integers(plain).map(drop));
    assert_fails(recorded, ErrorKind::Value, &["making a texture"]);
    Ok(())
}

#[test]
fn texels_from_a_failed_kernel_make_no_texture() {
    process::alone(|| {
        let texels = cp::asarray(&[1.0f32])?.take(cp::asarray(&[0, 99])?, 0);
        assert_fails(Texture::new(texels, Options::new()), ErrorKind::Index, &["99"]);
        Ok(())
    });
}
