//! Arrays through serde, in ndarray's format.

use cupric::{self as cp, prelude::*};

#[test]
fn an_array_is_written_and_read_as_an_ndarray_is() -> cp::Result<()> {
    let host = ndarray::array![[1.5f32, 2.0, 3.0], [4.0, 5.0, 6.0]].mapv(|x| Complex::new(x, -x));
    let text = serde_json::to_string(&cp::asarray(&host)?.t().eval()?).unwrap();
    assert_eq!(text, serde_json::to_string(&host.t()).unwrap());
    let read: Array<Complex<f32>> = serde_json::from_str(&text).unwrap();
    assert_eq!(read.to_ndarray()?, host.t().into_dyn());
    let short = serde_json::from_str::<Array<u8>>(r#"{"v": 1, "dim": [2, 2], "data": [1]}"#);
    assert!(short.unwrap_err().to_string().contains("dimension"));
    Ok(())
}
