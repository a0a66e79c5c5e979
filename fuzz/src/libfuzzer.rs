//! The entry point for libFuzzer. The variable `READER` says which target runs.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("READER").as_deref() {
    Ok("spec") => plan_fuzz::spec,
    Ok("table") => plan_fuzz::table,
    Ok("result") => plan_fuzz::result,
    Ok("kubernetes") => plan_fuzz::kubernetes,
    _ => panic!("READER must be spec, table, result or kubernetes"),
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
