//! Makes a block from the maps written for it, and from all that they extend.

use std::rc::Rc;

use fixedbitset::FixedBitSet;

use super::Failed;
use super::block::{Block, Extension, Layer, Scope, Strength};
use super::claim::Claim;
use super::composer::Composer;
use super::document::Kind;
use super::precedence::Precedence;
use super::reference::Site;
use crate::limits::MAX_DEPTH;
use crate::{Diagnostic, Node, Span, Tag, Text, parse_path, show_path};

/// Making a block is as much work as this many values.
const BLOCK_COST: u64 = 8;

impl Composer<'_> {
    /// The child of `parent` that the standing claims make, all of which are maps.
    pub fn merge(&self, parent: &Rc<Block>, claims: &[Claim]) -> Result<Rc<Block>, Failed> {
        let standing = || claims.iter().filter(|claim| claim.stands());
        let named = standing().rfind(|claim| !claim.layer.kind.is_edit()).or(standing().next_back()).ok_or(Failed)?;
        let block = self.reserve(Some(parent), named.entry.key.clone(), named.entry.key_span);
        let layer = |claim: &Claim| {
            let mut layer = claim.layer.inner(&claim.entry.value, Some(block.key.clone()), block.id);
            (layer.strength, layer.evaluated) = (claim.strength, claim.evaluated);
            if !claim.layer.overrides.is_empty() {
                layer.overrides =
                    standing().enumerate().filter(|(_, other)| claim.overrides(other)).map(|(at, _)| at).collect();
            }
            layer
        };
        let layers = standing().map(layer).collect();
        self.complete(block, layers)
    }

    /// Adds to the block's `own` layers those that they extend.
    pub fn complete(&self, mut block: Block, own: Vec<Layer>) -> Result<Rc<Block>, Failed> {
        if block.depth > MAX_DEPTH {
            return Err(
                self.fail(Diagnostic::new(block.key_span, format!("maps are nested more than {MAX_DEPTH} deep")))
            );
        }
        let (mut brought, mut inherited) = (Vec::new(), Vec::new());
        for (position, layer) in own.iter().enumerate() {
            let Some(names) = layer.directive("extends").filter(|_| !is_withdrawn(&own, position)) else { continue };
            let mut group = FixedBitSet::new();
            for (target, span) in self.targets(&block, layer, names)? {
                inherit(&mut block, layer, &target, span, &mut group);
                inherited.extend(target.precedence.clone());
            }
            brought.push((position, group));
        }
        let outer = block.parent.as_ref().and_then(|parent| parent.precedence.clone());
        block.precedence = self.read(|report| Some(Precedence::of(&own, inherited, outer, report)))?;
        if brought.is_empty() {
            block.layers = own;
        } else {
            specialise(&mut block.layers, own, &brought);
        }
        self.count(BLOCK_COST + block.layers.len() as u64, &block)?;
        Ok(self.store(block))
    }

    /// The blocks that `names` name, in an order of their own.
    fn targets(&self, block: &Block, layer: &Layer, names: &Node) -> Result<Vec<(Rc<Block>, Span)>, Failed> {
        let (Some(parent), Some(outer)) = (&block.parent, &layer.scope.outer) else {
            if layer.kind == Kind::Scenario {
                // What it extends has come along with it.
                return Ok(Vec::new());
            }
            let fault = Diagnostic::new(names.span, "a whole file cannot extend anything");
            return Err(self.fail(fault.help("use `include` for other files")));
        };
        self.guarded((parent, &block.key), names.span, || {
            // A name may be computed, but not from the block that it helps to make.
            let around = Layer { scope: outer.clone(), overrides: FixedBitSet::new(), ..layer.clone() };
            let site = Site::new(self, parent, &around, layer.scope.key.as_deref().unwrap_or_default());
            let mut evaluated = Vec::new();
            for name in names.items().iter().filter(|name| !name.is_null()) {
                evaluated.extend(site.evaluate(name)?.iter().flat_map(Node::items).cloned());
            }
            evaluated.sort_by(|one, other| one.text().cmp(&other.text()));
            evaluated.iter().map(|name| Ok((self.target(parent, &site, name)?, name.span))).collect()
        })
    }

    fn target(&self, parent: &Rc<Block>, site: &Site, node: &Node) -> Result<Rc<Block>, Failed> {
        let name = self.read(|report| report.text(node, "the name of a block"))?;
        let encloses = |block: &Block| parent.lineage().any(|outer| outer.id == block.id);
        let scopes = site.scopes()?;
        let root = &scopes[scopes.len() - 1].1;
        let prototypes = self.child(root, "prototypes")?;
        let dotted = name.contains(['.', '"', '\'']).then(|| parse_path(name).ok()).flatten();
        let mut dead_end = None;
        for path in std::iter::once(vec![name.to_string()]).chain(dotted) {
            let visible = scopes.iter().enumerate().filter(|(nth, (home, _))| site.sees(*nth, home, &path[0]));
            let is_itself = |holder: &&Rc<Block>| holder.id == parent.id && path[0] == site.key;
            for holder in visible.map(|(_, (_, bound))| bound).chain(prototypes.iter().filter(|p| !is_itself(p))) {
                match self.descend(holder, &path)? {
                    (block, []) if !encloses(&block) => return Ok(block),
                    (block, [key, ..]) if block.id != holder.id => _ = dead_end.get_or_insert((block, key.clone())),
                    _ => {}
                }
            }
        }
        let fault = Diagnostic::new(node.span, format!("there is no block `{name}` to extend"));
        Err(self.fail(match dead_end {
            Some((block, key)) if block.keys().contains_key(key.as_str()) => {
                fault.help(format!("`{}` is not a map", show_path(&block.path_to(&key))))
            }
            Some((block, key)) => fault.suggest(&key, block.keys().keys().map(Text::as_str)),
            None => {
                let nearby = prototypes.iter().chain([&scopes[0].0]).flat_map(|block| block.keys().keys());
                fault.suggest(name, nearby.map(Text::as_str).filter(|&key| key != site.key))
            }
        }))
    }

    /// The last block on `path`, and the keys that are left.
    pub fn descend<'p, K: AsRef<str>>(&self, from: &Rc<Block>, path: &'p [K]) -> Result<(Rc<Block>, &'p [K]), Failed> {
        let (mut block, mut left) = (from.clone(), path);
        while let [key, rest @ ..] = left
            && let Some(child) = self.child(&block, key.as_ref())?
        {
            (block, left) = (child, rest);
        }
        Ok((block, left))
    }
}

/// Whether the layer's `extends` is, or is overridden by, `!remove`.
fn is_withdrawn(own: &[Layer], position: usize) -> bool {
    let removes = |layer: &Layer| layer.directive("extends").is_some_and(|names| names.tag == Tag::Remove);
    removes(&own[position]) || own.iter().any(|layer| layer.overrides.contains(position) && removes(layer))
}

/// Adds the layers of `target` to `block` and to `group`. One that has arrived by another way is not added again.
fn inherit(block: &mut Block, extender: &Layer, target: &Rc<Block>, span: Span, group: &mut FixedBitSet) {
    let mut place = |layer: &Layer| {
        let strength = if layer.strength == Strength::Plain { extender.strength } else { layer.strength };
        if let Some(at) = block.layers.iter().position(|other| is_same_source(layer, other)) {
            block.layers[at].strength = strength.max(block.layers[at].strength);
            return at;
        }
        block.layers.push(Layer {
            map: layer.map.clone(),
            document: layer.document.clone(),
            scope: Rc::new(Scope { bound: block.id, key: layer.scope.key.clone(), outer: layer.scope.outer.clone() }),
            strength,
            author: layer.author.clone(),
            extension: Some(Extension::chain(extender, span, target, layer)),
            overrides: FixedBitSet::new(),
            ..*layer
        });
        block.layers.len() - 1
    };
    let places: Vec<usize> = target.layers.iter().map(&mut place).collect();
    for (layer, &at) in target.layers.iter().zip(&places) {
        block.layers[at].overrides.extend(layer.overrides.ones().map(|other| places[other]));
        group.grow_and_insert(at);
    }
}

impl Extension {
    /// The way of `layer` once `extender` has named `target`: the extender's own way, this step, and the layer's.
    fn chain(extender: &Layer, span: Span, target: &Rc<Block>, layer: &Layer) -> Rc<Self> {
        fn join(outer: &Option<Rc<Extension>>, inner: Rc<Extension>) -> Rc<Extension> {
            let Some(step) = outer else { return inner };
            Rc::new(Extension { span: step.span, target: step.target.clone(), before: Some(join(&step.before, inner)) })
        }
        join(&extender.extension, Rc::new(Self { span, target: target.clone(), before: layer.extension.clone() }))
    }
}

fn is_same_source(one: &Layer, other: &Layer) -> bool {
    std::ptr::eq(one.map.entries(), other.map.entries())
        && std::sync::Arc::ptr_eq(&one.document, &other.document)
        && Scope::same(one.scope.outer.as_ref(), other.scope.outer.as_ref())
}

/// Puts the `own` layers above the inherited `layers`. `brought` lists what each own layer extends.
fn specialise(layers: &mut Vec<Layer>, own: Vec<Layer>, brought: &[(usize, FixedBitSet)]) {
    let first = layers.len();
    for layer in &own {
        let mut overrides: FixedBitSet = layer.overrides.ones().map(|other| first + other).collect();
        for (extender, group) in brought {
            // Several files may write one map, and then all its values are its own.
            let is_same_map = Scope::same(Some(&layer.scope), Some(&own[*extender].scope))
                && !own[*extender].overrides.contains(layers.len() - first);
            if is_same_map || layer.overrides.contains(*extender) {
                overrides.union_with(group);
            }
        }
        layers.push(Layer { overrides, ..layer.clone() });
    }
    // What an overriding layer extends overrides too, unless it has been overridden itself.
    for (extender, group) in brought {
        let below: Vec<_> = layers[first + extender].overrides.difference(group).collect();
        let below =
            below.into_iter().filter(|&other| other >= first || is_brought_below(other, *extender, &own, brought));
        for (low, high) in below.flat_map(|low| group.ones().map(move |high| (low, high))) {
            if !layers[low].overrides.contains(high) {
                layers[high].overrides.grow_and_insert(low);
            }
        }
    }
}

fn is_brought_below(layer: usize, extender: usize, own: &[Layer], brought: &[(usize, FixedBitSet)]) -> bool {
    brought.iter().any(|(other, group)| own[extender].overrides.contains(*other) && group.contains(layer))
}
