//! Finds the fewest steps of a lever that work, with few tries.

/// An open try takes far longer than any other, and those near it are likely to stay open too.
const MOST_OPEN_TRIES: u32 = 2;

pub(super) enum Trial<T> {
    Works(T),
    Fails,
    Open,
}

pub(super) struct Least<T> {
    pub steps: u64,
    pub outcome: T,
    /// One step fewer is proven not to work.
    pub proven: bool,
}

/// Tries `one_by_one` numbers in a row, since more is not always better, then ever longer strides, and then halves
/// the last stride.
pub(super) fn least<T>(
    range: std::ops::RangeInclusive<u64>,
    one_by_one: u64,
    mut trial: impl FnMut(u64) -> Trial<T>,
) -> Option<Least<T>> {
    let (first, last) = range.into_inner();
    let (mut floor, mut next, mut open) = (first, first, 0);
    let mut best: Option<Least<T>> = None;
    let mut floor_is_proven = true;
    while floor <= last && open <= MOST_OPEN_TRIES && best.as_ref().is_none_or(|best| floor < best.steps) {
        match trial(next) {
            Trial::Works(outcome) => best = Some(Least { steps: next, outcome, proven: false }),
            failure => {
                (floor, floor_is_proven) = (next + 1, matches!(failure, Trial::Fails));
                open += u32::from(!floor_is_proven);
            }
        }
        next = match &best {
            Some(best) => floor.midpoint(best.steps),
            None if floor - first < one_by_one => floor,
            None => (first + (floor - first) * 4).min(last),
        };
    }
    best.map(|best| Least { proven: floor_is_proven && floor == best.steps, ..best })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_every_threshold_in_few_tries() {
        for threshold in 1..=301 {
            let mut tries = 0;
            let found = least(1..=300, 1, |steps| {
                tries += 1;
                if steps >= threshold { Trial::Works(()) } else { Trial::Fails }
            });
            assert_eq!(found.map(|it| (it.steps, it.proven)), (threshold <= 300).then_some((threshold, true)));
            assert!(tries <= 14, "{tries} tries for {threshold}");
        }
    }

    #[test]
    fn an_open_try_below_the_answer_leaves_it_unproven() {
        let found = least(1..=9, 9, |steps| if steps == 3 { Trial::Works(()) } else { Trial::Open });
        assert_eq!(found.map(|it| (it.steps, it.proven)), Some((3, false)));
    }
}
