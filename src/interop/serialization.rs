//! serde's traits for arrays, in the format that ndarray gives its own.

use ndarray::ArrayD;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::array::{Array, asarray};
use crate::dtype::Element;

/// It downloads the elements, which waits for the device, and writes them as ndarray's `ArrayD` does. It
/// needs the cargo feature `serde`.
impl<T: Element + Serialize> Serialize for Array<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_ndarray().map_err(ser::Error::custom)?.serialize(serializer)
    }
}

/// It uploads the elements to the current device. It needs the cargo feature `serde`.
impl<'de, T: Element + Deserialize<'de>> Deserialize<'de> for Array<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        asarray(&ArrayD::<T>::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
