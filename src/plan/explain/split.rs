//! Puts together the explanation of work on split arrays, which is several plans and the exchanges between them.

use super::{Explanation, Step};
use crate::error::{brief, counted};

impl Explanation {
    pub(crate) fn add_temporary(&mut self, bytes: usize) {
        self.exchanged_temporaries = self.exchanged_temporaries.saturating_add(bytes);
    }

    pub(crate) fn add_exchange(&mut self, sent: usize, received: usize, peers: &[usize]) {
        if peers.is_empty() {
            return;
        }
        self.traffic =
            [self.traffic[0].saturating_add(sent), self.traffic[1].saturating_add(received)];
        let [sent, received] = [sent, received].map(|bytes| counted(bytes, "byte"));
        let peers = format!(
            "rank{} {}",
            if peers.len() == 1 { "" } else { "s" },
            brief::list(peers.iter().map(usize::to_string))
        );
        let text = format!(
            "an exchange with {peers}, which the host waits for: {sent} sent, {received} received"
        );
        self.steps.push(Step { text: Some(text), temporaries: Default::default() });
    }

    /// Adds the steps of one of the writes. Of their summaries, that of the one which copies most is kept.
    pub(crate) fn append(&mut self, write: Self) {
        if write.copied_bytes() > self.copied_bytes() {
            self.write = write.write;
        }
        self.kernels.extend(write.kernels);
        self.library_calls.extend(write.library_calls);
        self.steps.extend(write.steps);
        self.reaches.extend(write.reaches);
    }
}
