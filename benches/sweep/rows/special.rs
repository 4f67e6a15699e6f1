//! The functions that only `special` has.

use cupric::special;

use super::*;

rows! { |n, rng|
    digamma(N; a = uniform::<f32>(0.0..30.0, n)) => special::digamma(&a);
    expit(B; a = normal(n)) => special::expit(&a);
    logit(B; a = f(n)) => special::logit(&a);
    k0(N; a = uniform::<f32>(0.0..8.0, n)) => special::k0(&a);
    k1(N; a = uniform::<f64>(0.0..30.0, n)) => special::k1(&a);
    xlogy(B; a = f(n), b = f(n)) => special::xlogy(&a, &b);
    gammainc(Q; a = uniform::<f64>(0.0..30.0, n), x = uniform::<f64>(0.0..30.0, n))
        => special::gammainc(&a, &x);
    gammaincc(Q; a = f(n), x = uniform::<f32>(0.0..8.0, n)) => special::gammaincc(&a, &x);
    beta(Q; a = uniform::<f64>(0.0..30.0, n), b = d(n)) => special::beta(&a, &b);
    betaln(Q; a = uniform::<f64>(0.0..30.0, n), b = d(n)) => special::betaln(&a, &b);
    betainc(Q; a = uniform::<f64>(0.0..30.0, n), b = uniform::<f64>(0.0..30.0, n), x = d(n))
        => special::betainc(&a, &b, &x);
    special_softmax(side(8192); a = f([n, n])) => special::softmax(&a, -1);
    log_softmax(side(8192); a = f([n, n])) => special::log_softmax(&a, 0);
}
