//! Random arrays: their bits, their distributions, and what they refuse.

mod distributions;

use cupric::gpu::Rng;
use cupric::random::Generator;
use cupric::{self as cp, ErrorKind, prelude::*};

use crate::support::{assert_fails, numpy};

const SAMPLES: usize = 20_000;

/// Runs the Kolmogorov-Smirnov test against the distribution function `below`. A true sample fails
/// it for about one seed in 100,000.
#[track_caller]
fn assert_distributed<T: cp::Number>(sample: Expr<T>, below: impl Fn(f64) -> f64) {
    let mut values = sample.cast::<f64>().to_vec().unwrap();
    values.sort_by(f64::total_cmp);
    let len = values.len() as f64;
    let gaps = values.iter().zip(0..).map(|(&x, k)| (below(x) - f64::from(k) / len).abs());
    let gap = gaps.max_by(f64::total_cmp).unwrap();
    assert!(gap < 2.5 / len.sqrt(), "the distribution is off by {gap}");
}

/// Checks that each value's count is within 4.5 standard deviations of what its chance predicts.
#[track_caller]
fn assert_frequencies(sample: &[i64], chances: &[f64]) {
    let mut counts = vec![0.0; chances.len()];
    sample.iter().for_each(|&value| counts[value as usize] += 1.0);
    for (count, chance) in counts.iter().zip(chances) {
        let expected = chance * sample.len() as f64;
        assert!((count - expected).abs() <= 4.5 * (expected * (1.0 - chance)).sqrt(), "{counts:?}");
    }
}

fn normal_below(x: f64) -> f64 {
    libm::erfc(-x / 2f64.sqrt()) / 2.0
}

#[test]
fn the_first_bits_are_philoxs_published_answer() {
    let bits = Generator::new(0).bits::<u32>(4).to_vec().unwrap();
    assert_eq!(bits, [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
}

#[test]
fn each_call_draws_one_stream_of_the_hosts_generator() {
    const SEED: u64 = 0x0123_4567_89ab_cdef;
    fn host<T>(stream: u64, mut next: impl FnMut(&mut Rng) -> T) -> Vec<T> {
        let mut rng = Rng::new(SEED, stream);
        (0..101).map(|_| next(&mut rng)).collect()
    }
    let mut random = Generator::new(SEED);
    assert_eq!(random.bits::<u64>(101).to_vec().unwrap(), host(0, Rng::next_u64));
    assert_eq!(random.bits::<i8>(101).to_vec().unwrap(), host(1, |rng| rng.next_u32() as i8));
    assert_eq!(random.bits::<bool>(101).to_vec().unwrap(), host(2, |rng| rng.next_u32() & 1 == 1));
    assert_eq!(random.random::<f32>(101).to_vec().unwrap(), host(3, Rng::uniform_f32));
    assert_eq!(random.random::<f64>(101).to_vec().unwrap(), host(4, Rng::uniform_f64));
    let normal = random.standard_normal::<f64>(101).to_vec().unwrap();
    assert!(normal.iter().zip(host(5, Rng::normal_f64)).all(|(a, b)| (a - b).abs() < 1e-14));

    let fractions = host(6, |rng| u128::from(rng.next_u64()) | u128::from(rng.next_u64()) << 64);
    let code = format!("np.array([(f * (2**64 - 1) >> 128) - 2**63 for f in {fractions:?}])");
    numpy::assert_equal(random.integers(i64::MIN, i64::MAX, 101), &code);
}

#[test]
fn values_depend_only_on_the_place_in_row_major_order() {
    let draw = |shape: &[usize]| Generator::new(3).random::<f32>(shape);
    let flat = draw(&[6000]).eval().unwrap();
    for (ours, expected) in [
        (draw(&[7]), flat.slice(s![..7])),
        (draw(&[60, 100]).t(), flat.reshape([60, 100]).t()),
        (draw(&[1 << 40]).slice(s![3..6000;7]), flat.slice(s![3..;7])),
        (draw(&[6000]).roll(5, 0), flat.roll(5, 0)),
        (draw(&[]), flat.slice(s![0])),
    ] {
        assert_eq!(ours.to_ndarray().unwrap(), expected.to_ndarray().unwrap());
    }
    let far = draw(&[1 << 40]).slice(s![1i64 << 34..(1 << 34) + 7]);
    assert_ne!(far.to_vec().unwrap(), draw(&[7]).to_vec().unwrap());
    assert_eq!(draw(&[3, 0]).eval().unwrap().shape(), [3, 0]);
}

#[test]
fn draws_fuse_and_share_a_kernel_between_seeds() {
    let plan = |seed| {
        let mut random = Generator::new(seed);
        let (x, y) = (random.normal(1.0f32, 2.0, 1 << 32), random.random::<f32>(1 << 32));
        let sum = &x * &x + y + random.exponential(1.0f32, 1 << 32);
        let others = (random.integers(0, 9, 1 << 32), random.standard_normal::<f64>(1 << 32));
        cp::explain((sum, others, random.random::<bf16>(1 << 32))).unwrap()
    };
    let (first, second) = (plan(1), plan(2));
    assert_eq!((first.kernels().len(), first.temporary_bytes()), (1, 0), "{first}");
    assert_eq!(first.kernels()[0].source(), second.kernels()[0].source());
    assert!(!first.kernels()[0].ptx().unwrap().contains(".local"));
}

#[test]
fn floats_have_their_distributions() {
    let mut random = Generator::new(11);
    assert_distributed(random.uniform(-2.0f32, 6.0, SAMPLES), |x| (x + 2.0) / 8.0);
    assert_distributed(random.standard_normal::<f32>(SAMPLES), normal_below);
    assert_distributed(random.standard_normal::<f16>(SAMPLES), normal_below);
    assert_distributed(random.normal(5.0, 0.5, SAMPLES), |x| normal_below((x - 5.0) / 0.5));
    assert_distributed(random.exponential(3.0f32, SAMPLES), |x| 1.0 - (-x / 3.0).exp());

    let scale = cp::asarray(&[0.1f64, 10.0]).unwrap();
    let noise = random.normal(&scale, &scale, [SAMPLES, 2]);
    assert_distributed(noise / &scale - 1.0, normal_below);
    assert_distributed(random.uniform(-&scale, &scale, [SAMPLES, 2]) / &scale, |x| (x + 1.0) / 2.0);

    let halves =
        [random.random::<f16>(SAMPLES).cast::<f32>(), random.random::<bf16>(SAMPLES).cast()];
    for sample in halves {
        assert!(sample.to_vec().unwrap().iter().all(|x| (0.0..1.0).contains(x)));
        assert_distributed(sample, |x| x);
    }
}

#[test]
fn a_fast_generators_normals_are_box_mullers_pairs() {
    fn pair(radius: f64, turn: f64, quarter: u64) -> [f64; 2] {
        let radius = (-2.0 * (1.0 - radius).ln()).sqrt();
        let angle = (turn - 0.5 + (quarter % 4) as f64) * std::f64::consts::FRAC_PI_2;
        [radius * angle.cos(), radius * angle.sin()]
    }
    let mut random = Generator::fast(9);
    let mut host = Rng::new(9, 0);
    for ours in random.standard_normal::<f64>(SAMPLES).to_vec().unwrap().chunks(2) {
        let (radius, bits) = (host.uniform_f64(), host.next_u64());
        let expected = pair(radius, (bits >> 11) as f64 / 2f64.powi(53), bits);
        assert!(ours.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-14), "{ours:?}");
    }
    let mut host = Rng::new(9, 1);
    for ours in random.standard_normal::<f32>(SAMPLES).to_vec().unwrap().chunks(2) {
        let (radius, bits) = (host.uniform_f32(), host.next_u32());
        let expected = pair(radius.into(), f64::from(bits >> 8) / 2f64.powi(24), bits.into());
        assert!(
            ours.iter().zip(expected).all(|(&a, b)| (f64::from(a) - b).abs() < 2e-6),
            "{ours:?}"
        );
    }
    assert_distributed(random.standard_normal::<f32>(SAMPLES), normal_below);
    assert_distributed(random.normal(3.0f64, 2.0, SAMPLES), |x| normal_below((x - 3.0) / 2.0));
    assert_distributed(random.standard_normal::<f16>(SAMPLES), normal_below);
}

#[test]
fn a_fast_generator_differs_only_where_it_says() {
    let (mut fast, mut host) = (Generator::fast(9), Rng::new(9, 0));
    let scaled = |bits: u64| ((u128::from(bits) * 1000) >> 64) as i64 - 500;
    let ours = fast.integers(-500i64, 500, 101).to_vec().unwrap();
    assert!(ours.into_iter().all(|x| x == scaled(host.next_u64())));

    let [fast, new] = [Generator::fast(9), Generator::new(9)].map(|mut random| {
        (random.exponential(1.0f32, SAMPLES), random.exponential(1.0f64, SAMPLES))
    });
    assert!(fast.0.allclose_within(new.0, 3e-7, 0.0).item().unwrap());
    assert!(fast.1.allclose_within(new.1, 1e-15, 0.0).item().unwrap());

    let draws = |mut random: Generator| {
        let wide = random.integers(0i64, (1 << 32) + 1, 9).to_vec().unwrap();
        (wide, random.random::<f32>(9).to_vec().unwrap(), random.permutation(9).to_vec().unwrap())
    };
    assert_eq!(draws(Generator::fast(9)), draws(Generator::new(9)));
}

#[test]
fn a_graph_keeps_its_generator_fast() -> cp::Result<()> {
    let first = (cp::zeros::<f32>([5]).eval()?, Generator::fast(3));
    let mut graph = cp::Graph::record(&first, |(x, random): &mut (Array<f32>, Generator)| {
        *x = random.standard_normal(5).eval()?;
        Ok(())
    })?;
    graph.replay(1)?;
    let mut expected = Generator::fast(3);
    let (x, random) = graph.state()?;
    assert_eq!((x.to_vec()?, &random), (expected.standard_normal(5).to_vec()?, &expected));
    let other = graph.set_state(&(x, Generator::new(3)));
    assert_fails(other, ErrorKind::Value, &["generator 1", "`Generator::fast` at first"]);
    Ok(())
}

#[test]
fn a_vectors_elements_share_their_blocks_of_random_words() -> cp::Result<()> {
    let len = 1 << 20;
    let mut random = Generator::fast(1);
    // Each case gives the 32-bit words that an element uses.
    for (draws, words) in [
        (random.random::<f32>(len).explain()?, 1),
        (random.standard_normal::<f32>(len).explain()?, 1),
        (random.standard_normal::<f64>(len).explain()?, 2),
        (random.integers(0i32, 9, len).explain()?, 2),
    ] {
        let ptx = draws.kernels()[0].ptx_for(90)?;
        // A block multiplies by this constant of Philox's in each of its ten rounds.
        let blocks = ptx.matches("3528531795").count().div_ceil(10);
        let stores =
            |width| ptx.lines().filter(|line| line.contains("st.") && line.contains(width)).count();
        let elements = 4 * stores(".v4.") + 2 * stores(".v2.");
        assert!(blocks > 0 && 4 * blocks <= words * elements, "{blocks} blocks in {ptx}");
    }
    Ok(())
}

#[test]
fn integers_are_uniform_over_any_range() {
    let mut random = Generator::new(12);
    let small = random.integers(-3i8, 4, SAMPLES).cast::<i64>() + 3;
    assert_frequencies(&small.to_vec().unwrap(), &[1.0 / 7.0; 7]);
    // Scaling only 64 bits would make one remainder in three twice as likely.
    let wide = random.integers(0u64, 3 << 62, SAMPLES);
    assert_frequencies(&(&wide % 3).cast::<i64>().to_vec().unwrap(), &[1.0 / 3.0; 3]);
    assert_distributed(wide, |x| x / (3u64 << 62) as f64);
    assert_eq!(random.integers(u64::MAX - 1, u64::MAX, 2).to_vec().unwrap(), [u64::MAX - 1; 2]);
}

#[test]
fn bad_parameters_are_errors() {
    let mut random = Generator::new(0);
    let scales = cp::asarray(&[1.0, -1.0]).unwrap();
    for (ours, kind, phrase) in [
        (random.uniform(3.0, 1.0, 2), ErrorKind::Value, "uniform: `high - low` must be finite"),
        (random.uniform(-1e308, 1e308, 2), ErrorKind::Value, "is inf"),
        (random.normal(0.0, -0.5, 2), ErrorKind::Value, "not negative, and is -0.5"),
        (random.exponential(f64::NAN, 2), ErrorKind::Value, "is NaN"),
        (random.exponential(&scales, 2), ErrorKind::Value, "exponential: the scale must be"),
        (random.normal(&scales, 1.0, 3), ErrorKind::Shape, "(2,) to (3,)"),
        (random.random([1 << 40, 1 << 40]), ErrorKind::Shape, "too large"),
        (random.integers(4, 4, 2).cast(), ErrorKind::Value, "no integers from 4"),
    ] {
        assert_fails(ours.to_vec(), kind, &[phrase, file!()]);
    }
}

#[test]
fn every_permutation_is_as_likely() {
    let mut random = Generator::new(13);
    let rank = |order: Vec<i64>| 2 * order[0] + i64::from(order[1] > order[2]);
    let ranks: Vec<_> = (0..600).map(|_| rank(random.permutation(3).to_vec().unwrap())).collect();
    assert_frequencies(&ranks, &[1.0 / 6.0; 6]);

    let order = random.clone().permutation(5000).to_vec().unwrap();
    let mut rows = cp::arange(0i64, 10_000, 1).reshape([2, 5000]).t().eval().unwrap();
    random.shuffle(&mut rows).unwrap();
    let expected: Vec<_> = order.iter().flat_map(|&row| [row, row + 5000]).collect();
    assert_eq!(rows.to_vec().unwrap(), expected);
    assert!(!order.is_sorted());
    numpy::assert_equal(rows.sort(..), "np.arange(10_000)");
    assert_eq!(random.permutation_of(cp::zeros::<u8>([0, 2])).eval().unwrap().shape(), [0, 2]);
}

#[test]
fn choices_follow_their_weights() {
    let mut random = Generator::new(14);
    let (items, weights) = (cp::arange(0i64, 5, 1), cp::asarray(&[0u8, 1, 0, 3, 4]).unwrap());
    assert_frequencies(&random.choice(&items, SAMPLES).to_vec().unwrap(), &[0.2; 5]);
    let drawn = random.choice_weighted(&items, &weights, [100, 200]).to_vec().unwrap();
    assert_frequencies(&drawn, &[0.0, 0.125, 0.0, 0.375, 0.5]);

    let mut pair = || random.choice_distinct_weighted(&items, &weights, 2).to_vec().unwrap();
    let pairs: Vec<_> = (0..500).map(|_| pair()).map(|pair| 5 * pair[0] + pair[1]).collect();
    let weight = [0.0, 1.0, 0.0, 3.0, 4.0];
    let chance =
        |a: usize, b: usize| f64::from(a != b) * weight[a] / 8.0 * weight[b] / (8.0 - weight[a]);
    assert_frequencies(&pairs, &(0..25).map(|k| chance(k / 5, k % 5)).collect::<Vec<_>>());

    let rows = cp::arange(0i64, 12, 1).reshape([6, 2]).eval().unwrap();
    let all = random.choice_distinct(&rows, [2, 3]).eval().unwrap();
    numpy::assert_equal(
        all.slice(s![.., .., 1]) - all.slice(s![.., .., 0]),
        "np.ones((2, 3), int)",
    );
    numpy::assert_equal(all.sort(..), "np.arange(12)");
    assert_eq!(random.choice(&rows, []).eval().unwrap().shape(), [2]);
    assert_eq!(random.choice(rows.slice(s![..0]), 0).eval().unwrap().shape(), [0, 2]);
}

#[test]
fn impossible_choices_are_errors() {
    use ErrorKind::{Shape, Value};
    let (mut random, items) = (Generator::new(0), cp::arange(0, 2, 1));
    let weights = |pair: [f64; 2]| cp::asarray(&pair).unwrap();
    for (ours, kind, phrase) in [
        (random.choice(7, 1), Shape, "choice: shape () has no axis"),
        (random.choice(cp::zeros([0]), 1), Value, "1 from 0 items"),
        (random.choice_distinct(&items, 3), Value, "3 from 2 items"),
        (random.choice_weighted(&items, 1.0, 1), Shape, "2 items need one weight each"),
        (random.choice_weighted(&items, weights([2.0, -1.0]), 1), Value, "a weight must be"),
        (random.choice_weighted(&items, weights([1.0, f64::NAN]), 1), Value, "a weight must be"),
        (random.choice_weighted(&items, weights([0.0, 0.0]), 1), Value, "sum of the weights"),
        (random.choice_distinct_weighted(&items, weights([0.0, 1.0]), 2), Value, "fewer weights"),
    ] {
        assert_fails(ours.to_vec(), kind, &[phrase, file!()]);
    }
}

#[test]
fn monte_carlo_pi_stores_no_points() {
    let inside = |points: usize| {
        let mut random = Generator::new(15);
        let [x, y] = [(); 2].map(|()| random.random::<f32>(points));
        (x.square() + y.square()).lt(1.0).mean(..)
    };
    assert!(inside(1 << 32).explain().unwrap().temporary_bytes() < 1 << 20);
    // The standard error is 0.0016.
    assert!((4.0 * inside(1 << 20).item().unwrap() - std::f64::consts::PI).abs() < 0.007);
}
