//! A Plan on its way to being confirmed, and the words that have to be typed for it.

use super::job::Question;
use crate::base::Error;
use crate::ops::Plan;

/// Typed in full to confirm a Plan, so that no one key does it, however long it is held down.
const CONSENT: &str = "yes";

#[derive(Clone)]
pub struct Review {
    pub plan: Plan,
    /// The Plan as it was before it went by pull request.
    direct: Option<Plan>,
    /// What it is the answer to.
    pub question: Option<Question>,
    pub typed: String,
    /// Git gets the terminal while it runs.
    pub prompts: bool,
    /// Why the last try failed.
    pub after: Option<Error>,
}

impl Review {
    pub fn new(plan: Plan, question: Option<Question>) -> Self {
        let prompts = question.as_ref().is_some_and(|question| question.prompts);
        Self { plan, question, direct: None, typed: String::new(), prompts, after: None }
    }

    /// What has to be typed next: each other Application's name, and then the last word.
    pub fn word(&self, by_name: bool) -> String {
        let last = || if by_name { self.plan.name_to_type() } else { CONSENT }.to_owned();
        self.plan.lacks_consent().into_iter().next().unwrap_or_else(last)
    }

    pub fn is_by_pull_request(&self) -> bool {
        self.plan.commit().is_some_and(|commit| commit.review_branch.is_some())
    }

    pub fn toggle_pull_request(&mut self) {
        let message = self.plan.commit().map(|commit| commit.message.clone());
        match self.direct.take() {
            Some(direct) => self.plan = direct,
            None => {
                self.direct = Some(self.plan.clone());
                self.plan.by_pull_request();
            }
        }
        if let Some(message) = message {
            self.plan.commits_mut().for_each(|commit| commit.message.clone_from(&message));
        }
        self.typed.clear();
    }
}
