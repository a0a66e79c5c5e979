//! The service that `site.yaml` deploys: an HTTP server, the actions that manage it, and a client.
//!
//! Each copy of a replica has a file `run/REPLICA@MACHINE` with its port. The client stands in for a load balancer: it
//! asks the oldest copy of each replica, and holds a lock meanwhile, so that a copy can leave between two requests.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

/// A new server answers 503 for this long, so stopping the old copy too early would show.
const WARM_UP: Duration = Duration::from_millis(300);

fn main() -> io::Result<()> {
    fs::create_dir_all("run")?;
    let name = |key| env::var(key).unwrap_or_default();
    let own = PathBuf::from(format!("run/{}@{}", name("PLAN_REPLICA"), name("PLAN_MACHINE")));
    match Vec::from_iter(env::args().skip(1)).iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["start"] => start(&own),
        ["serve"] => serve(&own, &name("PLAN_MACHINE")),
        ["ready"] => get(&own).map(drop),
        ["stop"] => stop(&own),
        ["observe"] => observe(),
        ["poll", replicas] => poll(replicas.parse().map_err(io::Error::other)?),
        _ => Err(io::Error::other("usage: service start | ready | stop | observe | poll REPLICAS")),
    }
}

/// Like every action, this is safe to repeat.
fn start(own: &Path) -> io::Result<()> {
    if !own.exists() {
        let mut server = Command::new(env::current_exe()?).arg("serve").stdin(Stdio::null()).spawn()?;
        while !own.exists() && server.try_wait()?.is_none() {
            thread::sleep(Duration::from_millis(5));
        }
    }
    own.metadata().map(drop)
}

fn serve(own: &Path, machine: &str) -> io::Result<()> {
    let (listener, began) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, Instant::now());
    let draft = format!("run/draft-{}", std::process::id());
    fs::write(&draft, listener.local_addr()?.port().to_string())?;
    fs::rename(draft, own)?;
    let own = own.to_owned();
    thread::spawn(move || {
        while own.exists() {
            thread::sleep(Duration::from_millis(20));
        }
        std::process::exit(0);
    });
    for mut stream in listener.incoming().flatten() {
        BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
        let status = if began.elapsed() < WARM_UP { "503 Service Unavailable" } else { "200 OK" };
        // A client that has gone is no reason to stop.
        let _ = write!(stream, "HTTP/1.0 {status}\r\n\r\n{machine}");
    }
    Ok(())
}

fn connect(port: &str) -> io::Result<TcpStream> {
    TcpStream::connect((Ipv4Addr::LOCALHOST, port.parse().map_err(io::Error::other)?))
}

fn get(copy: &Path) -> io::Result<String> {
    let mut stream = connect(&fs::read_to_string(copy)?)?;
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n")?;
    let answer = io::read_to_string(stream)?;
    answer.strip_prefix("HTTP/1.0 200 OK\r\n\r\n").map(String::from).ok_or(io::Error::other(answer))
}

fn stop(own: &Path) -> io::Result<()> {
    let balancer = File::create("run/balancer")?;
    balancer.lock()?;
    if own.exists() { fs::remove_file(own) } else { Ok(()) }
}

/// The machine of each replica's oldest copy.
fn copies() -> io::Result<BTreeMap<u32, String>> {
    let copy = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let (replica, machine) = name.split_once('@')?;
        Some((entry.metadata().ok()?.modified().ok()?, replica.parse::<u32>().ok()?, machine.to_owned()))
    };
    let by_age: BTreeSet<_> = fs::read_dir("run")?.flatten().filter_map(copy).collect();
    Ok(by_age.into_iter().rev().map(|(_, replica, machine)| (replica, machine)).collect())
}

fn observe() -> io::Result<()> {
    let copies = copies()?;
    let place = |replica| copies.get(&replica).map_or("null".into(), |machine| format!("{machine:?}"));
    let places: Vec<_> = (1..=copies.keys().last().copied().unwrap_or(0)).map(place).collect();
    writeln!(io::stdout(), "{{\"web\": [{}]}}", places.join(", "))
}

/// Asks every replica in turn, for as long as `run/polling` exists and then once more.
fn poll(replicas: u32) -> io::Result<()> {
    let (balancer, mut served, mut failed) = (File::create("run/balancer")?, BTreeMap::<_, u32>::new(), 0);
    for round in 0.. {
        let is_last = round > 0 && !Path::new("run/polling").exists();
        for replica in 1..=replicas {
            balancer.lock_shared()?;
            match copies()?.get(&replica).map(|machine| get(format!("run/{replica}@{machine}").as_ref())) {
                Some(Ok(machine)) => *served.entry(machine).or_default() += 1,
                _ => failed += 1,
            }
            balancer.unlock()?;
            thread::sleep(Duration::from_millis(1));
        }
        match (round, is_last) {
            (0, _) => fs::write("run/polling", "")?,
            (_, true) => break,
            _ => {}
        }
    }
    println!("{failed} requests failed. Served: {served:?}");
    if failed == 0 { Ok(()) } else { Err(io::Error::other("requests failed")) }
}
