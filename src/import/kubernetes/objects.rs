//! Structs that are read as Kubernetes reads them. Every field is optional, null is as if it were left out, which
//! charts often write, and of a repeated field the last counts.
//!
//! For that last rule, a derived reader would have the YAML library buffer each struct again at every level.

use std::fmt;
use std::marker::PhantomData;

use plan_models::Text;
use serde::de::{MapAccess, Visitor};

/// A field's key is its name in camel case, unless `as` gives another.
macro_rules! objects {
    ($(struct $name:ident { $($(#[$note:meta])* $field:ident $(as $key:literal)?: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name {
            $($(#[$note])* pub $field: $type),*
        }

        impl objects::Fields for $name {
            #[allow(unused_variables, reason = "a struct may have no fields")]
            fn read<'de, A: serde::de::MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<(), A::Error> {
                $(if objects::is_key_of(key, [$($key,)? stringify!($field)][0]) {
                    return map.next_value::<Option<_>>().map(|value| self.$field = value.unwrap_or_default());
                })*
                map.next_value::<serde::de::IgnoredAny>().map(drop)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                input.deserialize_map(objects::Reader(std::marker::PhantomData))
            }
        }
    )*};
}

pub(super) use objects;

pub(super) trait Fields: Default {
    /// Takes the value of `key` from `map`.
    fn read<'de, A: MapAccess<'de>>(&mut self, key: &str, map: &mut A) -> Result<(), A::Error>;
}

pub(super) struct Reader<T>(pub PhantomData<T>);

impl<'de, T: Fields> Visitor<'de> for Reader<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<T, A::Error> {
        let mut object = T::default();
        while let Some(key) = map.next_key::<Text>()? {
            object.read(&key, &mut map)?;
        }
        Ok(object)
    }
}

#[inline]
pub(super) fn is_key_of(key: &str, field: &str) -> bool {
    let mut after_gap = false;
    let camel_case = field.strip_prefix("r#").unwrap_or(field).bytes().filter_map(|byte| {
        let starts_word = std::mem::replace(&mut after_gap, byte == b'_');
        (!after_gap).then(|| if starts_word { byte.to_ascii_uppercase() } else { byte })
    });
    key.bytes().eq(camel_case)
}
