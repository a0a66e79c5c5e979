//! Runs a proposal's tasks in parallel. One thread schedules them and keeps the journal: a task is handed to a worker
//! only once its intent is on disk, and all that begins or ends at about one time shares one sync.

use std::fmt::Display;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use plan_models::Verb;

use super::perform::{Outcome, perform};
use super::schedule::Schedule;
use super::work::{BEACON, Mode, PROFILES, Task, WORK};
use super::{Error, Proposal};
use crate::journal::{Ending, Event, Journal, Purpose, Writer, at};
use crate::shell::{Beacon, Failure, Shell, Signals, Urgency, urgency};

/// Steps at once where the spec sets no cap, and whatever it sets: each takes a thread and a few open files.
const DEFAULT_PARALLEL: u32 = 64;
const MOST_PARALLEL: u32 = 200;
/// How often a request to stop is looked for, so that the user is answered.
const HEARTBEAT: Duration = Duration::from_millis(50);
/// In a run's folder, for the files that matter only while it lasts.
const SCRATCH: &str = "profiles";

/// What a caller may want to show.
pub enum Progress<'a> {
    Began(&'a dyn Display),
    Done(&'a dyn Display, Duration),
    Failed(&'a Setback),
    /// The user has asked to stop, and this many tasks are still running.
    Stopping(usize),
}

/// A step whose command has failed.
#[derive(Debug)]
pub struct Setback {
    /// The step, in words.
    pub step: String,
    pub command: &'static str,
    pub failure: Failure,
}

/// How a run went.
#[derive(Debug)]
pub struct Report {
    pub run: u32,
    pub ending: Ending,
    pub done: usize,
    pub steps: usize,
    pub setbacks: Vec<Setback>,
    /// Holds the commands' output.
    pub folder: PathBuf,
    pub took: Duration,
}

impl Report {
    pub(super) fn new(writer: &Writer) -> Self {
        let (run, folder) = (writer.run.number, writer.run.folder.clone());
        Self { run, ending: Ending::Done, done: 0, steps: 0, setbacks: Vec::new(), folder, took: Duration::ZERO }
    }

    pub(super) fn close(mut self, writer: Writer, began: Instant) -> Result<Self, Error> {
        self.ending = match (self.done == self.steps, urgency()) {
            (true, _) => Ending::Done,
            (false, Urgency::None) => Ending::Failed,
            (false, _) => Ending::Interrupted,
        };
        writer.end(self.ending)?;
        Ok(Self { took: began.elapsed(), ..self })
    }
}

impl Proposal {
    /// After a failure nothing new begins, unless `keep_going`: then only what depends on it is held back. The
    /// caller must hold the journal's lock on the fleet.
    pub fn run(&self, journal: &Journal, keep_going: bool, watch: &mut dyn FnMut(Progress)) -> Result<Report, Error> {
        let (_signals, began) = (Signals::catch(), Instant::now());
        let mut writer = self.begin(journal, Purpose::Apply)?;
        self.take_steps(&mut writer, keep_going, watch)?.close(writer, began)
    }

    pub(super) fn begin(&self, journal: &Journal, purpose: Purpose) -> Result<Writer, Error> {
        let draft = journal.draft()?;
        draft.attach(WORK, &self.work)?;
        draft.attach(PROFILES, &self.profiles)?;
        Ok(draft.begin(&self.header(purpose))?)
    }

    pub(super) fn take_steps(
        &self,
        writer: &mut Writer,
        keep_going: bool,
        watch: &mut dyn FnMut(Progress),
    ) -> Result<Report, Error> {
        let (folder, tasks) = (writer.run.folder.clone(), &self.work.tasks);
        let width = tasks.len().min(self.work.max_parallel.unwrap_or(DEFAULT_PARALLEL).min(MOST_PARALLEL) as usize);
        fs::create_dir(folder.join(SCRATCH)).map_err(at(&folder))?;
        let ((orders, queue), (outcomes, inbox)) = (channel(), channel());
        let written = self.profiles.iter().map(|_| OnceLock::new()).collect();
        let crew = Crew { proposal: self, folder: &folder, queue: Mutex::new(queue), written };
        let schedule = Schedule::new(tasks, self.work.max_per_machine);
        let report = Report { steps: tasks.len(), ..Report::new(writer) };
        let report = std::thread::scope(|scope| {
            let foreman = Foreman { tasks, schedule, writer, orders, inbox, report, width, running: 0, watch };
            for worker in 0..width {
                let (crew, outcomes) = (&crew, outcomes.clone());
                std::thread::Builder::new().spawn_scoped(scope, move || crew.work(worker, &outcomes))?;
            }
            foreman.run(keep_going)
        })?;
        // These only take room, so it is no failure if they stay.
        let _ = fs::remove_dir_all(folder.join(SCRATCH));
        let beacons = (0..width).map(|worker| format!("{BEACON}{worker}"));
        let spent = beacons.chain((report.done == report.steps).then(|| PROFILES.into()));
        spent.for_each(|name| drop(fs::remove_file(folder.join(name))));
        Ok(report)
    }
}

struct Foreman<'a, 'w> {
    tasks: &'a [Task],
    schedule: Schedule<'a>,
    writer: &'a mut Writer,
    orders: Sender<usize>,
    inbox: Receiver<(usize, Outcome, Duration)>,
    report: Report,
    width: usize,
    running: usize,
    watch: &'a mut (dyn FnMut(Progress) + 'w),
}

impl Foreman<'_, '_> {
    /// If the journal cannot be written, the workers finish what they have and are given nothing more.
    fn run(mut self, keep_going: bool) -> Result<Report, Error> {
        let mut answered = false;
        loop {
            let winding_down = urgency() > Urgency::None || !(keep_going || self.report.setbacks.is_empty());
            self.hand_out(winding_down)?;
            if self.running == 0 {
                return Ok(Report { done: self.schedule.done(), ..self.report });
            }
            if urgency() > Urgency::None && !std::mem::replace(&mut answered, true) {
                (self.watch)(Progress::Stopping(self.running));
            }
            let first = self.inbox.recv_timeout(HEARTBEAT).ok();
            for (step, outcome, took) in Vec::from_iter(first.into_iter().chain(self.inbox.try_iter())) {
                self.take_in(step, outcome, took);
            }
        }
    }

    fn hand_out(&mut self, winding_down: bool) -> Result<(), Error> {
        let room = if urgency() == Urgency::Abort { 0 } else { self.width - self.running };
        let steps: Vec<_> = std::iter::from_fn(|| self.schedule.next(winding_down)).take(room).collect();
        steps.iter().for_each(|&step| self.writer.add(&Event::Begin { step }));
        self.writer.commit()?;
        for step in steps {
            self.orders.send(step).expect("the crew outlives the foreman");
            self.running += 1;
            (self.watch)(Progress::Began(&self.tasks[step]));
        }
        Ok(())
    }

    fn take_in(&mut self, step: usize, outcome: Outcome, took: Duration) {
        self.running -= 1;
        self.schedule.end(step, outcome.is_ok());
        let Err((verb, failure)) = outcome else {
            self.writer.add(&Event::Done { step });
            return (self.watch)(Progress::Done(&self.tasks[step], took));
        };
        let setback = Setback { step: self.tasks[step].to_string(), command: verb.name(), failure };
        let reason = format!("{}: `{}` {}", setback.step, setback.command, setback.failure);
        self.writer.add(&Event::Failed { step, reason });
        (self.watch)(Progress::Failed(&setback));
        self.report.setbacks.push(setback);
    }
}

struct Crew<'a> {
    proposal: &'a Proposal,
    folder: &'a Path,
    queue: Mutex<Receiver<usize>>,
    /// Each profile is written when it is first needed.
    written: Vec<OnceLock<io::Result<PathBuf>>>,
}

impl Crew<'_> {
    fn work(&self, worker: usize, outcomes: &Sender<(usize, Outcome, Duration)>) {
        let mut shell = None;
        while let Some(step) = self.queue.lock().ok().and_then(|queue| queue.recv().ok()) {
            let (task, began) = (&self.proposal.work.tasks[step], Instant::now());
            let outcome = if task.mode == Mode::Pass { Ok(()) } else { self.perform(task, worker, &mut shell) };
            // The foreman is gone only if the journal has failed, and has said so.
            let _ = outcomes.send((step, outcome, began.elapsed()));
        }
    }

    fn perform(&self, task: &Task, worker: usize, shell: &mut Option<Shell>) -> Outcome {
        let blame =
            |error: &io::Error| -> (Verb, Failure) { (task.action, io::Error::other(error.to_string()).into()) };
        let (work, folder) = (&self.proposal.work, self.folder);
        let profile = self.written[task.profile].get_or_init(|| {
            let path = folder.join(SCRATCH).join(format!("{}.json", task.profile));
            fs::write(&path, self.proposal.profiles[task.profile].get()).map(|()| path)
        });
        let shell = match shell {
            Some(shell) => shell,
            None => {
                let (log, beacon) =
                    (folder.join(format!("output-{worker}.log")), folder.join(format!("{BEACON}{worker}")));
                shell.insert(Shell::recorded(&work.inputs.directory, &log, Beacon(beacon)).map_err(|it| blame(&it))?)
            }
        };
        shell.announce(&task.to_string());
        perform(shell, &work.actions, task, profile.as_ref().map_err(blame)?)
    }
}
