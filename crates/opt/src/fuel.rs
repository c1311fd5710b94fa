//! Counts rewrites, so that a wrong result can be bisected to one.

/// Counts rewrites against [`Settings::rewrite_limit`](crate::Settings::rewrite_limit). Each run of a pass is one, and so
/// is each rule that fires.
#[derive(Default)]
pub(crate) struct Fuel {
    pub used: u64,
    pub limit: u64,
    /// The name of the latest rewrite.
    pub latest: &'static str,
}

impl Fuel {
    #[inline]
    pub fn is_left(&self) -> bool {
        self.used < self.limit
    }

    #[inline]
    pub fn spend(&mut self, rewrite: &'static str) {
        self.used += 1;
        self.latest = rewrite;
    }

    /// Counts a rule before it is tried, so that the rules that it sets off come after it. Returns its number.
    #[inline]
    pub fn reserve(&mut self) -> u64 {
        self.used += 1;
        self.used
    }

    /// Names the rule that fired under a reserved number, or takes the number back if none did.
    #[inline]
    pub fn settle(&mut self, number: u64, rule: Option<&'static str>) {
        match rule {
            Some(rule) if number == self.used => self.latest = rule,
            Some(_) => {}
            None => self.used -= 1,
        }
    }
}
