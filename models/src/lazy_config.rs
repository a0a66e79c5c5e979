//! An instance's whole config. A site may have millions of values, of which few are read, so they are converted late.

use std::fmt;
use std::sync::{Arc, LazyLock};

use crate::Node;
use crate::language::Value;

type Conversion = Box<dyn FnOnce() -> Value + Send>;

/// A map of values, which is made when it is first read. A clone shares it.
#[derive(Clone)]
pub struct LazyConfig {
    written: Option<Node>,
    value: Arc<LazyLock<Value, Conversion>>,
}

impl LazyConfig {
    pub fn new(convert: impl FnOnce() -> Value + Send + 'static) -> Self {
        Self { written: None, value: Arc::new(LazyLock::new(Box::new(convert))) }
    }

    pub fn constant(node: &Node) -> Self {
        let shared = node.clone();
        Self { written: Some(node.clone()), ..Self::new(move || Value::from(&shared)) }
    }

    /// A constant one as the spec has it, which costs nothing to get.
    pub fn written(&self) -> Option<&Node> {
        self.written.as_ref()
    }

    pub fn get(&self) -> &Value {
        &self.value
    }
}

impl Default for LazyConfig {
    fn default() -> Self {
        Value::Map(Arc::default()).into()
    }
}

impl From<Value> for LazyConfig {
    fn from(value: Value) -> Self {
        Self::new(|| value)
    }
}

impl PartialEq for LazyConfig {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl fmt::Debug for LazyConfig {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.get().fmt(f)
    }
}
