//! A machine's profile, read back on that machine to converge it.

use std::path::Path;

use crate::diagnostic::Report;
use crate::files::read_text;
use crate::{Diagnostic, Diagnostics, FileId, Files, Operators, Sources, check, yaml};

/// The part of a machine's profile that converging it needs.
#[derive(Clone, Debug)]
pub struct GivenProfile {
    pub machine: String,
    pub operators: Operators,
    pub sources: Sources,
}

impl GivenProfile {
    pub fn load(path: &Path, files: &dyn Files) -> Result<Self, Diagnostics> {
        let (mut sources, mut report) = (Sources::default(), Report::default());
        let read = report.accept(read_text(files, path, None, &mut sources)).and_then(|file| {
            let documents = yaml::parse(sources.text(file), file, 0, &mut report)?;
            let machine = documents.first().and_then(|profile| profile.get("machine")?.text());
            let (Some(machine), [profile]) = (machine, &documents[..]) else {
                let fault = Diagnostic::unplaced(format!("{} is not one machine's profile", sources.name(file)));
                report.add(fault.help("`plan export SPEC --as profiles` writes one for each machine"));
                return None;
            };
            Some((machine.to_owned(), check::operators::of_profile(profile, &mut report)))
        });
        let (machine, operators) = report.finish(read, &sources)?;
        Ok(Self { machine, operators, sources })
    }

    pub fn text(&self) -> &str {
        self.sources.text(FileId(0))
    }
}
