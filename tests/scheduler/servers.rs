//! A control plane without kubelets or controllers, on 127.0.0.1, that ends with the test.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

pub struct ControlPlane {
    programs: PathBuf,
    children: Vec<Child>,
    agent: ureq::Agent,
    /// Of `kubectl proxy`, which spares the test TLS.
    address: String,
    folder: TempDir,
}

impl ControlPlane {
    /// The scheduler shows `extender` the nodes that pass its filters.
    pub fn start(programs: PathBuf, extender: &str) -> Result<Self> {
        let listeners = [(); 4].map(|()| TcpListener::bind("127.0.0.1:0").expect("a port is free"));
        let [etcd, peers, api, proxy] = listeners.map(|listener| listener.local_addr().expect("it is bound").port());
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let (address, folder) = (format!("http://127.0.0.1:{proxy}"), TempDir::new()?);
        let mut plane = Self { programs, children: Vec::new(), agent, address, folder };
        plane.write_settings(api, extender)?;
        let (etcd, peers) = (format!("http://127.0.0.1:{etcd}"), format!("http://127.0.0.1:{peers}"));
        plane.spawn(
            "etcd",
            &format!(
                "--data-dir=etcd --unsafe-no-fsync --listen-client-urls={etcd} --advertise-client-urls={etcd} \
                 --listen-peer-urls={peers} --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}"
            ),
        )?;
        plane.spawn(
            "kube-apiserver",
            &format!(
                "--etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={api} \
                 --endpoint-reconciler-type=none --cert-dir=certificates --token-auth-file=tokens.csv \
                 --service-account-issuer=plan --service-account-key-file=key.pem \
                 --service-account-signing-key-file=key.pem --service-cluster-ip-range=10.0.0.0/24 \
                 --disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection,\
                 DefaultTolerationSeconds"
            ),
        )?;
        plane.spawn("kubectl", &format!("--kubeconfig=kubeconfig proxy --address=127.0.0.1 --port={proxy}"))?;
        wait("the API server", || Ok(plane.get("/api/v1/namespaces/default").ok()))?;
        plane.spawn("kube-scheduler", "--config=scheduler.json --bind-address=127.0.0.1 --secure-port=0")?;
        Ok(plane)
    }

    fn write_settings(&self, api: u16, extender: &str) -> Result<()> {
        let token = format!("{:x}", fastrand::u128(..));
        fs::write(self.path("tokens.csv"), format!("{token},test,1,system:masters\n"))?;
        let key = Command::new(self.programs.join("openssl")).args(["genrsa", "2048"]).output().context("openssl")?;
        fs::write(self.path("key.pem"), key.stdout)?;
        let cluster = json!({"server": format!("https://127.0.0.1:{api}"), "insecure-skip-tls-verify": true});
        let kubeconfig = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        });
        fs::write(self.path("kubeconfig"), kubeconfig.to_string())?;
        let scheduler = json!({
            "apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": "kubeconfig", "qps": 1000, "burst": 1000},
            "leaderElection": {"leaderElect": false},
            "extenders": [{"urlPrefix": extender, "filterVerb": "filter", "nodeCacheCapable": true, "httpTimeout": "60s"}],
        });
        Ok(fs::write(self.path("scheduler.json"), scheduler.to_string())?)
    }

    fn spawn(&mut self, program: &str, arguments: &str) -> Result<()> {
        let log = File::create(self.path(&format!("{program}.log")))?;
        let mut command = self.command(self.programs.join(program));
        command.args(arguments.split_whitespace()).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        self.children.push(command.spawn().with_context(|| format!("cannot start {program}"))?);
        Ok(())
    }

    /// A command that knows of no cluster but this one.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.folder.path()).env_clear().env("HOME", self.folder.path());
        command.env("KUBECONFIG", self.path("kubeconfig"));
        command.env("PATH", format!("{}:/usr/bin:/bin", self.programs.display()));
        command
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    pub fn get(&self, path: &str) -> Result<Value> {
        self.send("GET", path, &Value::Null)
    }

    pub fn create(&self, path: &str, object: &Value) -> Result<Value> {
        self.send("POST", path, object)
    }

    /// At once, as there is no kubelet to confirm it.
    pub fn delete(&self, path: &str) -> Result<Value> {
        self.send("DELETE", path, &json!({"gracePeriodSeconds": 0}))
    }

    pub fn send(&self, method: &str, path: &str, body: &Value) -> Result<Value> {
        let format = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request = ureq::http::Request::builder().method(method).uri(format!("{}{path}", self.address));
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let mut response = self.agent.run(request.header("Content-Type", format).body(body)?)?;
        let text = response.body_mut().read_to_string()?;
        ensure!(response.status().is_success(), "{method} {path}: {text}");
        Ok(serde_json::from_str(&text)?)
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        for child in self.children.iter_mut().rev() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

/// Asks until there is an answer.
pub fn wait<T>(what: &str, mut ask: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    while start.elapsed() < Duration::from_secs(180) {
        if let Some(answer) = ask()? {
            return Ok(answer);
        }
        sleep((start.elapsed() / 4).clamp(Duration::from_millis(1), Duration::from_millis(500)));
    }
    bail!("gave up waiting for {what}")
}
