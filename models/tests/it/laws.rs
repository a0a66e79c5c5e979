//! Composition has no order, is associative, and is idempotent, on random blocks.

use std::collections::BTreeMap;

use plan_models::{Draft, Input, MemoryFiles, Node, Spec, parse_path};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn config() -> Config {
    Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn flow(entries: BTreeMap<String, String>) -> String {
    Vec::from_iter(entries.iter().map(|(key, value)| format!("{key}: {value}"))).join(", ")
}

fn value() -> impl Strategy<Value = String> {
    prop_oneof![
        4 => "(|!default |!default |!final )[12]",
        2 => "!add [1-3]",
        1 => "!(max|min) [1-3]",
        1 => "!append \\[[xy], [yz]\\]",
        1 => "!range \\[[01], [12]\\]",
        1 => "!choose \\[[12], [23]\\]",
        1 => "!(remove|required) ",
        1 => "'\\$\\{vars\\.n\\}'",
    ]
}

/// The entries of a map, without its braces.
fn entries() -> impl Strategy<Value = String> {
    let inner = ("(|!default |!final )", prop::collection::btree_map("[a-c]", value(), 0..2));
    let inner = inner.prop_map(|(tag, entries)| format!("{tag}{{{}}}", flow(entries)));
    (prop::collection::btree_map("[d-i]", value(), 0..3), prop::collection::btree_map("[mn]", inner, 0..2))
        .prop_map(|(values, maps)| flow(values.into_iter().chain(maps).collect()))
}

/// Prototypes p0 to p3, each of which may extend earlier ones.
fn prototypes() -> impl Strategy<Value = String> {
    prop::collection::vec((entries(), 0..8usize), 4).prop_map(|blocks| {
        let lines = blocks.iter().enumerate().map(|(n, (entries, parents))| {
            let parents = Vec::from_iter((0..n).filter(|p| parents >> p & 1 == 1).map(|p| format!("p{p}")));
            format!("  p{n}: {{extends: [{}], {entries}}}\n", parents.join(", "))
        });
        format!("prototypes:\n{}", lines.collect::<String>())
    })
}

fn compose(named: &[&str], files: &[(&str, String)]) -> Option<Node> {
    let input = Input { files: named.iter().map(Into::into).collect(), ..Input::default() };
    let files = MemoryFiles(files.iter().map(|(path, text)| (path.into(), text.clone().into())).collect());
    let draft = Draft::load(&input, &files).expect("it is well formed");
    draft.inspect(&parse_path("vars.x").unwrap(), false).ok().map(|inspection| inspection.value)
}

fn extending(prototypes: &str, block: &str) -> Option<Node> {
    compose(&["a"], &[("a", format!("{prototypes}vars: {{n: 1, x: {block}}}"))])
}

fn bytes(node: Option<Node>) -> Option<String> {
    node.map(|node| node.to_string())
}

/// The order of keys, and of the choices in a `!choose`, means nothing.
fn meaning(node: Option<Node>) -> Option<u64> {
    node.map(|node| node.fingerprint())
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn the_order_of_extends_never_matters(prototypes in prototypes(), order in Just(["p1", "p2", "p3"]).prop_shuffle()) {
        let shuffled = extending(&prototypes, &format!("{{extends: [{}]}}", order.join(", ")));
        prop_assert_eq!(bytes(shuffled), bytes(extending(&prototypes, "{extends: [p1, p2, p3]}")));
    }

    /// Composition sorts by name, so this is what shows that the sorting decides nothing.
    #[test]
    fn the_names_of_prototypes_never_matter(prototypes in prototypes(), own in entries()) {
        let block = format!("{{extends: [p1, p2, p3], {own}}}");
        let rename = |text: &str| text.replace("p1", "z1").replace("p2", "y2");
        prop_assert_eq!(meaning(extending(&rename(&prototypes), &rename(&block))), meaning(extending(&prototypes, &block)));
    }

    #[test]
    fn extends_is_associative(prototypes in prototypes(), own in entries()) {
        let flat = meaning(extending(&prototypes, &format!("{{extends: [p1, p2, p3], {own}}}")));
        for (pair, rest) in [("p1, p2", "p3"), ("p2, p3", "p1")] {
            let grouped = format!("{prototypes}  pair: {{extends: [{pair}]}}\n");
            prop_assert_eq!(meaning(extending(&grouped, &format!("{{extends: [pair, {rest}], {own}}}"))), flat);
        }
    }

    #[test]
    fn a_block_composed_with_itself_is_the_same(prototypes in prototypes()) {
        let again = format!("{prototypes}  again: {{extends: p3}}\n");
        let once = bytes(extending(&prototypes, "{extends: p3}"));
        prop_assert_eq!(&bytes(extending(&again, "{extends: [p3, p3, again]}")), &once);
    }

    #[test]
    fn files_have_no_order_and_count_once(
        blocks in prop::collection::vec(entries(), 3),
        order in Just(["a", "b", "c"]).prop_shuffle(),
    ) {
        let [first, second, third] = order;
        let texts = blocks.iter().map(|entries| format!("vars: {{n: 1, x: {{{entries}}}}}"));
        let mut files = Vec::from_iter(["a", "b", "c"].into_iter().zip(texts.clone()));
        files.push(("pair", format!("include: [{first}, {second}]")));
        files.push(("site", format!("include: [{third}, pair, {first}]")));
        let expected = compose(&["a", "b", "c"], &files);
        for named in [&order[..], &["site"], &["pair", third], &[second, "site", second]] {
            prop_assert_eq!(bytes(compose(named, &files)), bytes(expected.clone()));
        }
        prop_assert_eq!(meaning(compose(&order, &Vec::from_iter(order.into_iter().zip(texts)))), meaning(expected));
    }

    #[test]
    fn printed_text_reads_back_the_same(key in "[a-c :#,*'\"\\\\{\\[!&%@\n\t-]{0,4}", text in "[0-2a ~:#,*'\"\\\\\\]}é\n.-]{0,5}") {
        let spec = Spec::from_yaml(&format!("vars: {{{key:?}: [{text:?}, {{k: {{{key:?}: {text:?}}}}}]}}")).unwrap();
        for printed in [format!("{}", spec.tree()), format!("{:#}", spec.tree())] {
            prop_assert_eq!(Spec::from_yaml(&printed).unwrap().tree().fingerprint(), spec.tree().fingerprint(), "{}", printed);
        }
    }
}
