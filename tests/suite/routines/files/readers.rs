//! .npy from bytes and to bytes.

use cupric::{self as cp, ErrorKind};

use crate::support::{assert_fails, numpy};

#[test]
fn arrays_follow_each_other_in_a_stream_of_bytes() -> cp::Result<()> {
    let both = "np.save(f, np.arange(6, dtype='>i2').reshape(2, 3).T) or np.save(f, [0.5]) or f.getvalue().hex()";
    let bytes =
        hex::decode(numpy::text(&format!("(lambda f: {both})(__import__('io').BytesIO())")))
            .unwrap();
    let mut rest = &bytes[..];
    let first = cp::load_from::<i16>(&mut rest)?;
    assert_eq!(cp::load_any_from(&mut rest)?.to_array::<f64>()?.to_vec()?, [0.5]);
    assert!(rest.is_empty());

    let mut written = Vec::new();
    cp::save_to(&mut written, &first)?;
    let read =
        format!("np.load(__import__('io').BytesIO(bytes.fromhex('{}')))", hex::encode(&written));
    numpy::assert_equal(&first, &read);
    assert_eq!(first.to_vec()?, [0, 3, 1, 4, 2, 5]);

    assert_fails(
        cp::load_from::<i16>(&written[..written.len() - 1]),
        ErrorKind::Format,
        &["truncated", "only 11"],
    );
    assert_fails(cp::load_from::<f32>(&written[..]), ErrorKind::Type, &["load_from", "i16"]);
    assert_fails(cp::save_to(&mut [0; 20][..], &first), ErrorKind::Io, &["save_to"]);
    Ok(())
}
