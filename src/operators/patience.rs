//! How long to wait for operators that fire at random before taking them to be inconsistent.

use plan_models::Operators;

/// The terms of P(consistent | no fixed point at t) <= 1 - (1 - e^(-rate t / k))^(n k L).
#[derive(Clone, Copy, Debug)]
pub struct Odds {
    /// Firings a second, of the slowest operator.
    pub rate: f64,
    /// n
    pub operators: usize,
    /// k
    pub chain: usize,
    /// L
    pub steps: u32,
}

impl Odds {
    /// The seconds after which the bound has fallen to 1 - `confidence`.
    pub fn patience(&self, confidence: f64) -> f64 {
        let firings = self.operators as f64 * self.chain as f64 * f64::from(self.steps);
        -(self.chain as f64) * (-(confidence.ln() / firings).exp_m1()).ln() / self.rate
    }

    /// The bound treats an operator of L steps as L that fire side by side. If each firing takes one step, these
    /// come one after another, which makes the chains L times as long.
    pub fn step_by_step(&self) -> Self {
        Self { chain: self.chain * self.steps as usize, steps: 1, ..*self }
    }
}

/// What is known of the agents that fire the operators.
#[derive(Clone, Copy, Debug)]
pub struct Agents {
    pub rate: f64,
    pub confidence: f64,
    /// Chains may be this long, whatever is declared.
    pub least_chain: usize,
}

/// The time after which the lack of a fixed point means inconsistency.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Patience {
    pub confidence: f64,
    pub seconds: f64,
    /// Only if some operator has several steps.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds_step_by_step: Option<f64>,
}

impl Agents {
    pub(super) fn patience(self, Operators(operators): &Operators, chain: usize) -> Patience {
        let Self { rate, confidence, least_chain } = self;
        let steps = operators.iter().map(|operator| operator.steps).max().unwrap_or(1);
        let odds = Odds { rate, operators: operators.len(), chain: chain.max(least_chain).min(operators.len()), steps };
        let seconds_step_by_step = (steps > 1).then(|| odds.step_by_step().patience(confidence));
        Patience { confidence, seconds: odds.patience(confidence), seconds_step_by_step }
    }
}
