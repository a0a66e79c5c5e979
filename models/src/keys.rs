//! Every key that a spec may have. The reader refuses all others, and the schema for editors is made from these lists.

use Shape::{Any, Either, Items, List, Map, Named, Quantity, Text, Whole, Words};

use crate::{MoveMethod, Verb};

#[derive(Clone, Copy)]
pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    pub help: &'static str,
}

/// The form of a value as it is written, before composition.
#[derive(Clone, Copy)]
pub enum Shape {
    Any,
    /// Any scalar.
    Text,
    Whole,
    Quantity,
    Words(fn() -> Vec<&'static str>),
    /// One value, or a list of them.
    List(&'static Shape),
    /// A list, never one value.
    Items(&'static Shape),
    /// With keys of the user's own.
    Map(&'static Shape),
    /// A map with the keys of these lists.
    Block(&'static [&'static [Key]]),
    Either(&'static [Shape]),
    /// One of [`SHAPES`].
    Named(&'static str),
}

/// The shapes that are used in several places or within themselves. A file has the first.
pub const SHAPES: &[(&str, Shape)] = &[
    ("spec", Shape::Block(&[TOP_KEYS, FILE_KEYS])),
    ("selector", Either(&[Text, Map(&Named("label values")), Items(&Named("selector"))])),
    ("label values", Either(&[List(&Text), Shape::Block(&[NEGATION_KEYS])])),
    ("constraints", Map(&Either(&[Text, Shape::Block(&[CONSTRAINT_KEYS])]))),
    ("operators", Map(&Shape::Block(&[OPERATOR_KEYS]))),
    ("preferences", List(&Shape::Block(&[RULE_KEYS, &[WEIGHT]]))),
    ("action", Either(&[COMMAND, Shape::Block(&[PROCEDURE_KEYS])])),
];

const fn key(name: &'static str, shape: Shape, help: &'static str) -> Key {
    Key { name, shape, help }
}

pub(crate) fn has(keys: &[Key], name: &str) -> bool {
    keys.iter().any(|key| key.name == name)
}

const SELECTOR: Shape = Named("selector");
const COMMAND: Shape = List(&Text);
const GOALS: Shape = List(&Either(&[Words(|| crate::expression::MEASURES.map(|(name, _)| name).into()), Text]));

pub const EXTENDS: Key = key("extends", List(&Text), "Blocks to compose, which this one then overrides");
pub const BY: Key = key("by", Text, "The author of these values");
pub const PRECEDENCE: Key = key("precedence", List(&List(&Text)), "Lists of authors; in a tie the earlier wins");
pub(crate) const WEIGHT: Key = key("weight", Quantity, "Makes it soft: the penalty for each violation");
const CONFIG: Key = key("config", Any, "Free-form values; !range, !choose, !one and !some leave one to the solver");
const CONSTRAINTS: Key = key("constraints", Named("constraints"), "Expressions that must hold, by name");
const OPERATORS: Key = key("operators", Named("operators"), "Each keeps one aspect of a machine as it should be");
const MIN_AVAILABLE: Key = key("min_available", Text, "Replicas that serve throughout a deployment, as 2 or 75%");
const TIMEOUT: Key = key("timeout", Text, "How long a command may take, as 90s");
const RETRIES: Key = key("retries", Whole, "How often a command that fails is tried again");
const ACTIONS: Key = key("actions", Shape::Block(&[&VERB_KEYS]), "The commands that carry steps out");

pub(crate) const TOP_KEYS: &[Key] = &[
    key("machines", Map(&Shape::Block(&[POOL_KEYS])), "Single machines, pools and types to buy, by name"),
    key("roles", Map(&Shape::Block(&[ROLE_KEYS, PLACED_KEYS, RULE_KEYS])), "What is to be placed, by name"),
    key("rules", Map(&Shape::Block(&[RULE_KEYS, NAMED_RULE_KEYS])), "Rules about several roles together, by name"),
    key("current", Map(&List(&Text)), "For each role, the machine that each replica runs on now, or null"),
    key("cordon", SELECTOR, "Machines that keep what they have and take nothing new"),
    key("drain", SELECTOR, "Machines that must end up empty"),
    key("down", SELECTOR, "Machines that are gone, with what ran on them"),
    key("minimize", GOALS, "The goals, most important first"),
    key("maximize", GOALS, "In place of minimize: the goals to make large"),
    key("deploy", Shape::Block(&[DEPLOY_KEYS]), "How steps are run"),
    key("vars", Any, "Constants, for references and expressions"),
    key("objects", Map(&Shape::Block(&[OBJECT_KEYS])), "Things that have config and are not placed, by name"),
    CONSTRAINTS,
    key("prototypes", Map(&Any), "Blocks for others to extend, by name"),
    key("scenarios", Map(&Named("spec")), "Pieces of spec that override the rest, by name"),
    key("scale", Map(&Quantity), "Factors on the replicas of the roles that fit each pattern"),
    key("scale_needs", Map(&Quantity), "Factors on the needs of the roles that fit each pattern"),
    OPERATORS,
];

/// Composition reads these, and they are gone when the spec is checked.
const FILE_KEYS: &[Key] = &[
    key(
        "include",
        List(&Either(&[Text, Shape::Block(&[INCLUDE_KEYS]), Shape::Block(&[TABLE_KEYS])])),
        "Files, globs and tables to compose with this file",
    ),
    key("access", Map(&List(&Text)), "For each pattern of paths, the authors who may set them"),
];

pub(crate) const INCLUDE_KEYS: &[Key] = &[key("file", Text, "A file or a glob"), TABLE, BY];
const TABLE: Key = key("table", Text, "A CSV file");

pub(crate) const TABLE_KEYS: &[Key] = &[
    TABLE,
    key("into", Text, "Where the rows go, such as machines"),
    key("name", Text, "The name of each row's entry, such as ${row.host}"),
    key("filter", Text, "An expression that a row must meet"),
    key("each", Any, "The template for each row"),
    BY,
];

pub(crate) const POOL_KEYS: &[Key] = &[
    key("count", Either(&[Whole, Words(|| vec!["any"])]), "How many there are; any is as many as the plan wants"),
    key("resources", Map(&Quantity), "What each machine has"),
    key("reserved", Map(&Quantity), "The part of its resources that replicas cannot use"),
    key("overcommit", Map(&Quantity), "Factors on what is left after reserved"),
    key("labels", Map(&List(&Text)), "For selectors and scopes; a list is dealt out in turn"),
    key("cost", Quantity, "Paid if the machine hosts a replica"),
    key("only", SELECTOR, "The only roles that it takes"),
    CONFIG,
    CONSTRAINTS,
    OPERATORS,
    EXTENDS,
];

/// The keys that any role may have.
pub(crate) const ROLE_KEYS: &[Key] = &[
    key(
        "replicas",
        Either(&[Whole, Words(|| vec!["each"]), Shape::Block(&[RANGE_KEYS])]),
        "How many; a range lets the solver choose, and each puts one on every used machine",
    ),
    key("needs", Map(&Quantity), "What each replica takes"),
    key("labels", Map(&List(&Text)), "For selectors"),
    CONFIG,
    ACTIONS,
    OPERATORS,
    EXTENDS,
];

/// Those that an `each` role may not.
pub(crate) const PLACED_KEYS: &[Key] = &[
    key("after", SELECTOR, "Roles whose new replicas start first"),
    key("move", Words(|| MoveMethod::NAMES.map(|(name, _)| name).into()), "How a replica gets to another machine"),
    key("move_cost", Quantity, "Counted in the goal moves for each replica moved"),
    MIN_AVAILABLE,
    key("update", Words(|| vec!["restart", "reload"]), "What a change of config takes"),
    key("priority", Whole, "Higher is placed first under --best-effort"),
    key("duration", Text, "How long one start or move takes, as 90s"),
    key("prefer", Named("preferences"), "Soft rules"),
    CONSTRAINTS,
];

pub(crate) const RANGE_KEYS: &[Key] = &[key("min", Whole, "The fewest"), key("max", Whole, "The most")];
pub(crate) const SOME_KEYS: &[Key] =
    &[key("of", List(&Text), "A role, pool, object or prototype, or a list of values")];
pub(crate) const NEGATION_KEYS: &[Key] =
    &[key("not", Named("label values"), "All others, also those without the label")];

/// The rules, then the two keys that qualify one.
pub(crate) const RULE_KEYS: &[Key] = &[
    key("where", SELECTOR, "The machines that the replicas may use"),
    key("max_per", Map(&Whole), "For each scope, the most replicas in one domain"),
    key("apart", Map(&SELECTOR), "For each scope, the roles that they share no domain with"),
    key("near", Map(&SELECTOR), "For each scope, the roles that each replica shares a domain with"),
    key("spread", Either(&[Text, Map(&Whole)]), "A scope whose domains differ by at most 1, or by the number given"),
    key("across", Map(&Whole), "For each scope, the fewest domains that they occupy"),
    key("within", Text, "A scope of which they occupy one domain"),
    key("beside", SELECTOR, "Applies max_per only in domains that hold one of these roles"),
    key("over", SELECTOR, "The machines that form the domains of spread"),
];

pub(crate) const NAMED_RULE_KEYS: &[Key] =
    &[key("roles", SELECTOR, "The roles that it is about"), WEIGHT, MIN_AVAILABLE];

pub(crate) const OBJECT_KEYS: &[Key] = &[key("count", Whole, "How many there are"), CONFIG, CONSTRAINTS, EXTENDS];

pub(crate) const CONSTRAINT_KEYS: &[Key] =
    &[key("holds", Text, "The expression"), WEIGHT, key("message", Text, "Its wording in a conflict")];

pub(crate) const DEPLOY_KEYS: &[Key] = &[
    key("max_parallel", Whole, "The most steps at once"),
    key("max_per_machine", Whole, "The most steps at once on one machine"),
    ACTIONS,
    TIMEOUT,
    RETRIES,
];

const VERB_KEYS: [Key; Verb::NAMES.len()] = {
    let mut keys = [key("", Named("action"), "A command: text for sh, or a list of arguments"); Verb::NAMES.len()];
    let mut at = 0;
    while at < keys.len() {
        keys[at].name = Verb::NAMES[at].0;
        at += 1;
    }
    keys
};

pub(crate) const PROCEDURE_KEYS: &[Key] = &[
    key("run", COMMAND, "Text for sh, or a list of arguments"),
    TIMEOUT,
    RETRIES,
    key("interval", Text, "The pause between tries, as 1s"),
];

pub(crate) const OPERATOR_KEYS: &[Key] = &[
    key("check", COMMAND, "Exits with 0 if all is as it should be"),
    key("fix", COMMAND, "Brings it there, or one step nearer"),
    key("steps", Whole, "How often fix may run"),
    TIMEOUT,
    key("after", List(&Text), "Operators that are known to come first"),
    key("requires", Map(&List(&Text)), "Facts that must hold before"),
    key("ensures", Map(&List(&Text)), "Facts that hold after"),
    key("change", Words(|| vec!["absolute", "relative"]), "Whether fix overwrites, or can be inverted by undo"),
    key("undo", COMMAND, "Inverts a relative change"),
    key("save", COMMAND, "Prints the state before an absolute change"),
    key("restore", COMMAND, "Puts that state back from standard input"),
];

/// Only in a profile.
pub(crate) const OPERATOR_ROLE: Key = key("role", Text, "The role that the operator came with");
