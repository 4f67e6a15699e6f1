use super::*;

/// Sends bursts as the outbox does, and keeps the totals.
struct Trial {
    /// Each run's value is whether it has been sent, and so would have a graph.
    runs: Runs<bool>,
    launches: usize,
    in_runs: usize,
    runs_sent: usize,
    nodes_built: usize,
}

impl Trial {
    fn new() -> Self {
        Self { runs: Runs::new(6), launches: 0, in_runs: 0, runs_sent: 0, nodes_built: 0 }
    }

    /// The launches arrive three at a time, and at most `patience` of them may wait.
    fn send(&mut self, burst: &[usize], patience: usize) {
        let (mut sent, mut arrived) = (0, 0);
        while sent < burst.len() {
            let waiting = &burst[sent..arrived];
            let may_wait = arrived < burst.len() && waiting.len() <= patience;
            match if waiting.is_empty() {
                Step::Wait
            } else {
                self.runs.next_step(waiting, may_wait)
            } {
                Step::Wait => arrived = burst.len().min(arrived + 3),
                Step::Alone => {
                    self.runs.note_alone(waiting[0]);
                    sent += 1;
                }
                Step::Run { number, len } => {
                    assert_eq!(*self.runs.runs[number].kernels, waiting[..len]);
                    if !std::mem::replace(self.runs.value(number).0, true) {
                        self.nodes_built += len;
                    }
                    self.runs.note_run(number);
                    sent += len;
                    self.in_runs += len;
                    self.runs_sent += 1;
                }
            }
            assert!(self.runs.history.len() <= 2 * MAX_LEN && self.runs.runs.len() <= MAX_RUNS);
            assert!(self.runs.sightings.len() <= MAX_SIGHTINGS);
        }
        self.runs.note_break();
        self.launches += burst.len();
    }

    fn of(burst: &[usize]) -> Self {
        let mut trial = Self::new();
        trial.send(burst, usize::MAX);
        trial
    }

    fn percent_in_runs(&self) -> usize {
        100 * self.in_runs / self.launches
    }
}

#[test]
fn a_loop_of_any_period_is_sent_in_runs_that_cover_it_about_once() {
    for period in (1..=70).chain([97, 128, 139, 300, 700]) {
        // Bodies with no kernel twice, and bodies drawn from a few kernels.
        let mut random = fastrand::Rng::with_seed(period as u64);
        let drawn = Vec::from_iter((0..period).map(|_| random.usize(..5)));
        for body in [Vec::from_iter(0..period), drawn] {
            let trial = Trial::of(&body.repeat(100.max(6000 / period)));
            // At worst, each full run leaves a gap that is too short to be a run.
            let least = 100 * MAX_LEN / (MAX_LEN + MIN_LEN) - 5;
            assert!(trial.percent_in_runs() >= least, "{}% of {body:?}", trial.percent_in_runs());
            assert!(trial.nodes_built <= period + 2 * MAX_LEN, "{} of {body:?}", trial.nodes_built);
        }
    }
}

#[test]
fn nested_loops_are_sent_in_runs() {
    let fixed = [[1, 2, 3, 4, 5, 6].repeat(20), Vec::from_iter(10..28)].concat().repeat(80);
    let growing = (0..170).flat_map(|turns| [[1, 2].repeat(turns), vec![3, 4]].concat());
    for launches in [fixed, growing.collect()] {
        let trial = Trial::of(&launches);
        assert!(trial.percent_in_runs() >= 85, "{}%", trial.percent_in_runs());
        assert!(trial.nodes_built * 30 < trial.in_runs, "{} nodes", trial.nodes_built);
    }
}

#[test]
fn a_loop_gets_back_in_step_after_an_odd_kernel() {
    let (mut launches, mut random) = ([1, 2, 3].repeat(10_000), fastrand::Rng::with_seed(1));
    (0..100).for_each(|_| launches[random.usize(..30_000)] = 4);
    assert!(Trial::of(&launches).percent_in_runs() >= 90);
}

#[test]
fn bursts_between_waits_become_runs_and_do_not_hold_back_a_later_loop() {
    let mut trial = Trial::new();
    (0..100).for_each(|_| trial.send(&[2, 1].repeat(3), usize::MAX));
    assert_eq!((trial.in_runs, trial.nodes_built), (94 * 6, 6));
    let before = trial.runs_sent;
    trial.send(&[1, 2].repeat(16_000), usize::MAX);
    let runs = trial.runs_sent - before;
    assert!(runs < 35_000 / MAX_LEN, "{runs} runs");
}

#[test]
fn launches_that_could_not_wait_make_no_second_run_for_the_same_loop() {
    let mut trial = Trial::new();
    trial.send(&Vec::from_iter(0..MAX_LEN * 5 / 8).repeat(500), 0);
    assert_eq!((trial.in_runs, trial.runs.runs.len()), (0, 1));
}

#[test]
fn launches_that_do_not_repeat_build_nothing() {
    let mut random = fastrand::Rng::with_seed(2);
    let trial = Trial::of(&Vec::from_iter((0..20_000).map(|_| random.usize(..8))));
    assert_eq!(trial.nodes_built, 0);
}

#[test]
fn old_runs_make_room_for_new_ones_and_a_forgotten_kernel_takes_its_runs_along() {
    let mut trial = Trial::new();
    (0..2 * MAX_RUNS).for_each(|kernel| trial.send(&[kernel; 10 * MAX_LEN], usize::MAX));
    let is_known = |trial: &Trial, kernel| trial.runs.next_step(&[kernel], true) == Step::Wait;
    assert!((0..2 * MAX_RUNS).all(|kernel| is_known(&trial, kernel) == (kernel >= MAX_RUNS)));
    trial.runs.forget(&[MAX_RUNS]);
    assert!(!is_known(&trial, MAX_RUNS) && is_known(&trial, MAX_RUNS + 1));
}
