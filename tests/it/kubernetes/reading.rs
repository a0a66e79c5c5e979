//! The forms in which objects arrive, and what must not leave with the spec.

use super::*;

const NODE: &str = r#"{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n"}, "status": {"allocatable": {"cpu": "4", "pods": "9"}}}"#;
const POD: &str = r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": {"nodeName": "n"}}"#;

fn spec(input: impl AsRef<[u8]>) -> Result<String, String> {
    let mut cluster = Cluster::default();
    cluster.read("dump", input.as_ref()).map_err(|error| error.to_string())?;
    Ok(cluster.import(&Catalogue::default()).spec)
}

#[test]
fn every_form_gives_the_same_spec() {
    let list = format!(r#"{{"apiVersion": "v1", "items": [{NODE}, {POD}], "kind": "List"}}"#);
    let yaml = "\
---
# Source: chart/templates/empty.yaml
---
status:
  allocatable: {cpu: 4, pods: 9}
metadata:
  name: n
  labels:
spec:
kind: Node
apiVersion: v1
---
apiVersion: v1
kind: Pod
metadata: {name: p, namespace: default}
spec:
  nodeName: n
  tolerations:
  affinity: {}
  containers:
    - resources:
";
    let raw =
        r#"{"kind": "PodList", "apiVersion": "v1", "items": [{"metadata": {"name": "p"}, "spec": {"nodeName": "n"}}]}"#;
    let expected = spec(&list).unwrap();
    assert!(expected.contains("default/p: [\"n\"]"), "{expected}");
    let forms = [
        format!("{POD}\n{NODE}"),
        format!("{POD}\n{NODE}").replace('{', "{\n    "),
        format!("[{NODE}, {POD}, {POD}]"),
        format!("---\n{list}"),
        format!("{NODE}{raw}"),
        format!("\u{feff}{list}"),
        yaml.into(),
        format!("\u{feff}{}", yaml.replace('\n', "\r\n")),
    ];
    for form in forms {
        assert_eq!(spec(&form).as_ref(), Ok(&expected), "{form}");
    }
    let powershell: Vec<u8> = format!("\u{feff}{list}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(spec(powershell), Ok(expected));
}

#[test]
fn the_last_of_a_repeated_key_counts() {
    let repeated = POD.replace(r#""nodeName""#, r#""nodeName": "gone", "nodeName""#);
    let node = NODE.replace(r#""cpu""#, r#""cpu": "1", "cpu""#);
    let expected = spec(format!("{NODE}{POD}")).unwrap();
    assert_eq!(spec(format!("{node}{repeated}")).unwrap(), expected);
    assert_eq!(spec(format!("---\n{node}\n---\n{repeated}")).unwrap(), expected);
}

#[test]
fn a_fault_is_named_by_its_line() {
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n    - resources:\n        requests: {cpu: lots}\n";
    let faults = [
        (pod.into(), "dump:7: `lots` is no quantity"),
        (pod.replace("lots", "-1"), "dump:7: the quantity `-1` is negative"),
        (pod.replace("spec:", "spec:\n  priority: '3'"), "dump:5: expected a whole number without quotes"),
        (pod.replace("kind: Pod", "kind:"), "dump:2: null is not allowed here"),
        (format!("{NODE}\n{}", &POD[..40]), "dump:2: EOF while parsing"),
        ("NAME READY\nweb 1/1\n".into(), "dump: document 1: this is not a Kubernetes object"),
        ("replicaCount: 3\n".into(), "dump: document 1: this object has no `kind`"),
        (POD.replace("Pod", "pod"), "dump:1: unknown kind `pod`; did you mean `Pod`?"),
        ("[".repeat(100_000), "dump:1: "),
        (r#"{"items": ["#.repeat(100_000), "dump:1: recursion limit"),
    ];
    for (input, start) in faults {
        let message = spec(&input).unwrap_err();
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn environment_values_secrets_and_annotations_stay_out() {
    let secret = object("Secret", "s", "", "stringData: {password: hunter2}");
    let web = deployment("web", 1, "containers: [{env: [{name: KEY, value: hunter2}], args: [hunter2]}]");
    let annotated = [zones(), web].concat().replace("metadata: {", "metadata: {annotations: {note: hunter2}, ");
    let imported = import(&[&secret, &annotated]);
    assert_eq!(imported.role("web").replicas.max, 1);
    assert!(!imported.import.spec.contains("hunter2"));
}

#[test]
fn names_and_labels_stay_text() {
    let node = node("'null'", "a: 'no', b: '010', c: '', d: '${x}', machine: m", "");
    let imported = import(&[
        &node,
        &pods("web", &["null", ""], "nodeSelector: {a: 'no', b: '010', c: '', d: '${x}', machine: m}"),
    ]);
    assert_eq!(imported.open_nodes(), "null");
}
