//! Quantiles, counts and covariances.

use cupric::HistogramOptions;

use super::*;

rows! { |n, rng|
    median(N; a = f(n)) => a.median(..);
    median_rows(side(4096); a = f([n, n])) => a.median(1);
    median_rows_f64(side(2048); a = d([n, n])) => a.median(1);
    median_axis0(count(256 * K); a = f([25, n])) => a.median(0);
    median_filter(side(2048); a = f([n, n]))
        => a.sliding_window_view([3, 3], [0, 1]).median([2, 3]);
    quantile(Q; a = f(n)) => a.quantile(0.9, ..);
    quantiles(Q; a = d(n)) => a.quantiles(&[0.25, 0.5, 0.75], ..);
    percentile(side(2048); a = f([n, n])) => a.percentile(90.0, 1);
    percentiles(side(2048); a = d([n, n])) => a.percentiles(&[5.0, 95.0], 0);
    average(side(8192); a = f([n, n]), w = f(n)) => a.average(&w, 1);
    cov(count(256 * K); a = d([64, n])) => a.cov();
    cov_ddof(side(2048); a = d([n, n])) => a.cov_ddof(0);
    corrcoef(side(2048); a = d([n, n])) => a.corrcoef();
    bincount(B; i = ints(K, n)) => i.bincount();
    bincount_skewed(N; i = skewed(n / 256, n)) => i.bincount();
    bincount_minlength(N; i = ints(n / 4, n)) => i.bincount_minlength(n);
    bincount_weighted(N; i = ints(K, n), w = d(n)) => i.bincount_weighted(&w, 0);
    histogram(N; a = f(n)) => a.histogram(100);
    hist_16k(N; a = normal(n)) => a.histogram_range(16 * K, -5.0..=5.0);
    hist_1m(N; a = d(n)) => a.histogram_range(n / 16, 0.0..=1.0);
    histogram_between(N; a = f(n), e = ascending(257)) => a.histogram_between(&e);
    histogram_weighted(N; a = f(n), e = ascending(257), w = f(n)) => a.histogram_weighted(&e, &w);
    digitize(N; a = f(n), e = ascending(256)) => a.digitize(&e);
    digitize_right(N; a = f(n), e = ascending(10)) => a.digitize_right(&e);
    nanmedian(N; a = f(n)) => a.nanmedian(..);
    nanmedian_rows(side(4096); a = f([n, n])) => a.nanmedian(1);
    nanquantile(Q; a = f(n)) => a.nanquantile(0.9, ..);
    nanquantiles(Q; a = d(n)) => a.nanquantiles(&[0.1, 0.9], ..);
    nanpercentile(side(2048); a = f([n, n])) => a.nanpercentile(90.0, 1);
    nanpercentiles(side(2048); a = d([n, n])) => a.nanpercentiles(&[5.0, 95.0], 0);
    histogram_with(N; a = d(n), w = d(n))
        => a.histogram_with(100, HistogramOptions::new().weights(&w).density(true));
    histogram2d(N; x = d(n), y = d(n)) => x.histogram2d(&y, 100).0;
    histogram2d_with(N; x = d(n), y = d(n))
        => x.histogram2d_with(&y, 512, HistogramOptions::new().range(0.0..=1.0)).0;
    histogramdd(Q; p = d([n, 3])) => p.histogramdd(16).0;
    histogramdd_with(Q; p = d([n, 3]), w = d(n))
        => p.histogramdd_with(64, HistogramOptions::new().weights(&w)).0;
}
