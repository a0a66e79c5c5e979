//! `PATH=10..100:10` and `PATH=a,b,c`: one value of the spec, in several variants.

use std::str::FromStr;

use plan_models::{Change, Edit, Number, parse_quantity, show_number};

pub(super) const MOST_POINTS: usize = 1_000;

/// The values that one path of the spec takes in turn.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sweep {
    pub path: Vec<String>,
    /// As YAML.
    pub values: Vec<String>,
}

impl FromStr for Sweep {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const EXPECTED: &str = "expected PATH=FROM..TO:STEP or PATH=A,B,C, such as roles.web.replicas=10..100:10";
        let Ok(Edit { path, change: Change::Set(values) }) = Edit::parse(text) else { return Err(EXPECTED.into()) };
        let values = match values.split_once("..") {
            Some((first, rest)) => {
                let (last, step) = rest.split_once(':').map_or((rest, None), |(last, step)| (last, Some(step)));
                range(first, last, step)?
            }
            None => values.split(',').map(|value| value.trim().to_string()).collect(),
        };
        if values.iter().any(String::is_empty) { Err(EXPECTED.into()) } else { Ok(Self { path, values }) }
    }
}

/// The values are written in the unit of the first. The step is 1 of that unit unless it is given.
fn range(first: &str, last: &str, step: Option<&str>) -> Result<Vec<String>, String> {
    let quantity = |text: &str| parse_quantity(text.trim()).map_err(|error| format!("`{text}` in the range: {error}"));
    let unit_of = |text: &str| text.trim().trim_start_matches(|c: char| !c.is_alphabetic()).to_string();
    let (from, to) = (quantity(first)?, quantity(last)?);
    let units =
        [Some(first), Some(last), step].map(|text| text.map(unit_of).filter(|unit| !unit.starts_with(['e', 'E'])));
    let unit = units.iter().flatten().find(|unit| !unit.is_empty()).cloned().unwrap_or_default();
    let one = quantity(&format!("1{unit}"))?;
    let step = step.map_or(Ok(one), quantity)?;
    if step <= Number::ZERO {
        return Err("the step must be above 0".into());
    }
    let [from, to, step] =
        [from, to, step].map(|number| Some(number).filter(|it| it.numer().abs().max(*it.denom()) < 1 << 60));
    let (Some(from), Some(to), Some(step)) = (from, to, step) else { return Err("the range is too large".into()) };
    let (length, step) = if to < from { (from - to, -step) } else { (to - from, step) };
    if length >= step.max(-step) * MOST_POINTS as i128 {
        let hint = if unit.is_empty() {
            "give a larger step, as in 10..100:10"
        } else {
            "give a larger step with its unit, as in 1Gi..8Gi:1Gi"
        };
        return Err(format!("the range has more than {MOST_POINTS} points: {hint}"));
    }
    let points = (length / step.max(-step)).to_integer();
    Ok((0..=points).map(|point| format!("{}{unit}", show_number((from + step * point) / one))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Result<String, String> {
        text.parse::<Sweep>().map(|sweep| sweep.values.join(" "))
    }

    #[test]
    fn ranges_are_exact_and_keep_their_unit() {
        assert_eq!(values("a.b=10..35:10").unwrap(), "10 20 30");
        assert_eq!(values("a=1..1.3:0.1").unwrap(), "1 1.1 1.2 1.3");
        assert_eq!(values("a=3..1").unwrap(), "3 2 1");
        assert_eq!(values("a=1Gi..2Gi:512Mi").unwrap(), "1Gi 1.5Gi 2Gi");
        assert_eq!(values("a=500m..1:250m").unwrap(), "500m 750m 1000m");
        assert_eq!(values("a=ssd, nvme").unwrap(), "ssd nvme");
    }

    #[test]
    fn bad_ranges_say_what_is_wrong() {
        for (text, hint) in [
            ("a=1..9:0", "above 0"),
            ("a=1..x", "`x`"),
            ("a", "expected"),
            ("a=1,,2", "expected"),
            ("a=1Gi..8Gi:1", "its unit"),
        ] {
            assert!(values(text).unwrap_err().contains(hint), "{text}");
        }
    }
}
