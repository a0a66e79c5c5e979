//! What is wrong with a spec, as data for the caller to render.

use std::collections::BTreeSet;
use std::fmt;

use crate::{Sources, Span};

/// More than anyone reads; it also bounds the time spent on suggestions.
const MAX_DIAGNOSTICS: usize = 100;

/// One fault in the input, with its places and what might mend it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    /// The first is the place of the fault. There is none if no file could be read.
    pub marks: Vec<Mark>,
    pub help: Vec<String>,
}

/// A place that a [`Diagnostic`] points to, and what it says there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    pub span: Span,
    /// May be empty.
    pub text: String,
}

impl Diagnostic {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self::unplaced(message).mark(span, "")
    }

    pub fn unplaced(message: impl Into<String>) -> Self {
        Self { message: message.into(), marks: Vec::new(), help: Vec::new() }
    }

    /// That `word` names no `what`.
    pub fn unknown<'a>(what: &str, word: &str, choices: impl IntoIterator<Item = &'a str>) -> Self {
        Self::unplaced(format!("unknown {what} `{word}`")).suggest(word, choices)
    }

    pub fn mark(mut self, span: Span, text: impl Into<String>) -> Self {
        self.marks.push(Mark { span, text: text.into() });
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help.push(text.into());
        self
    }

    /// Adds the nearest spelling of `word` or, failing that, the choices if they are few.
    pub fn suggest<'a>(mut self, word: &str, choices: impl IntoIterator<Item = &'a str>) -> Self {
        self.help.extend(suggestion(word, choices));
        self
    }
}

pub(crate) fn suggestion<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let mut choices = Vec::from_iter(choices);
    choices.sort_unstable();
    choices.dedup();
    let is_choice = |part: &str| choices.binary_search(&part.trim()).is_ok();
    if let Some((key, value)) = word.split_once(':').filter(|(key, _)| is_choice(key)) {
        return Some(format!("YAML needs a space after the colon: `{key}: {value}`"));
    }
    if word.contains(',') && word.split(',').all(is_choice) {
        return Some("for several, write a list such as [a, b], or repeat the flag".into());
    }
    match nearest(word, choices.iter().copied()) {
        Some(choice) => Some(format!("did you mean `{choice}`?")),
        None => (1..=30).contains(&choices.len()).then(|| format!("choose from: {}", choices.join(", "))),
    }
}

/// The choice that `word` is most likely a slip for, if any is close.
pub fn nearest<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let reach = (word.len() / 3).clamp(1, 4);
    let plausible = |choice: &&str| word.len() <= 100 && choice.len().abs_diff(word.len()) <= reach;
    let distances = choices.into_iter().filter(plausible).map(|c| (strsim::osa_distance(&word, &c.to_lowercase()), c));
    // `node1` is as near to the pool `node` as to `node-1`, and means the latter.
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let close = distances.filter(|&(distance, _)| distance <= reach);
    close.min_by_key(|&(distance, choice)| (distance, letters(choice) != letters(&word), choice)).map(|it| it.1)
}

/// Every fault found in one run, with the texts that they point into.
#[derive(Clone, Debug)]
pub struct Diagnostics {
    pub sources: Sources,
    pub list: Vec<Diagnostic>,
}

impl Diagnostics {
    /// Says of each fault which scenario it is in.
    pub fn in_scenario(self, name: &str) -> Self {
        let list = self.list.into_iter().map(|fault| fault.help(format!("this is in the scenario `{name}`")));
        Self { list: list.collect(), ..self }
    }
}

/// For a fault that points into no file.
impl From<Diagnostic> for Diagnostics {
    fn from(fault: Diagnostic) -> Self {
        Self { sources: Sources::default(), list: vec![fault] }
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for Diagnostic { message, marks, help } in &self.list {
            if let Some(mark) = marks.first() {
                write!(f, "{}: ", self.sources.locate(mark.span))?;
            }
            writeln!(f, "{message}")?;
            for mark in marks.iter().filter(|mark| !mark.text.is_empty()) {
                writeln!(f, "  {}: {}", self.sources.locate(mark.span), mark.text)?;
            }
            help.iter().try_for_each(|text| writeln!(f, "  help: {text}"))?;
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostics {}

/// Collects faults, so that reading can go on and report them all at once.
#[derive(Debug, Default)]
pub(crate) struct Report {
    faults: Vec<Diagnostic>,
    /// How many of them leave the spec whole enough to be read on.
    slight: usize,
}

impl Report {
    /// A line that an anchor or a prototype repeats is reported once.
    pub fn add(&mut self, fault: Diagnostic) {
        if !self.is_full() && !self.faults.contains(&fault) {
            self.faults.push(fault);
        }
    }

    pub fn add_slight(&mut self, fault: Diagnostic) {
        let before = self.faults.len();
        self.add(fault);
        self.slight += self.faults.len() - before;
    }

    pub fn has_only_slight_faults(&self) -> bool {
        !self.is_clean() && self.slight == self.faults.len()
    }

    /// Adds `fault` unless another points at the same places.
    pub fn add_once(&mut self, fault: Diagnostic) {
        let places = |fault: &Diagnostic| BTreeSet::from_iter(fault.marks.iter().map(|mark| mark.span));
        if !self.is_full() && !self.faults.iter().any(|other| places(other) == places(&fault)) {
            self.faults.push(fault);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        other.faults.into_iter().for_each(|fault| self.add(fault));
    }

    pub fn error(&mut self, span: Span, message: impl Into<String>) {
        self.add(Diagnostic::new(span, message));
    }

    /// Reports that `word` names no `what`.
    pub fn unknown<'a>(&mut self, span: Span, what: &str, word: &str, choices: impl IntoIterator<Item = &'a str>) {
        if !self.is_full() && !self.faults.iter().any(|fault| fault.marks.first().is_some_and(|mark| mark.span == span))
        {
            self.add(Diagnostic::unknown(what, word, choices).mark(span, ""));
        }
    }

    pub fn accept<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|fault| self.add(fault)).ok()
    }

    pub fn is_clean(&self) -> bool {
        self.faults.is_empty()
    }

    fn is_full(&self) -> bool {
        self.faults.len() >= MAX_DIAGNOSTICS
    }

    /// The value if nothing was reported, or else the faults in the order of their lines.
    pub fn finish<T>(mut self, value: Option<T>, sources: &Sources) -> Result<T, Diagnostics> {
        value.filter(|_| self.is_clean()).ok_or_else(|| {
            self.faults.sort_by_key(|fault| fault.marks.first().map(|mark| mark.span));
            Diagnostics { sources: sources.clone(), list: self.faults }
        })
    }
}
