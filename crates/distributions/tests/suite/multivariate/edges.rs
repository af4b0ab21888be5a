//! Boundaries, extreme parameters and singular matrices.

use flujo_distributions::*;
use rand::RngExt;

use super::{CENTRE, COVARIANCE, Outcome, close, rng};

#[test]
fn a_category_with_no_probability_adds_nothing_unless_it_occurs() -> Outcome {
    let counts = Multinomial::new(4.0, [0.0, 0.25, 0.75])?;
    close(counts.log_density([0.0, 1.0, 3.0]), -0.863046217355343);
    assert_eq!(counts.log_density([1.0, 0.0, 3.0]), f64::NEG_INFINITY);
    let many = Multinomial::from_logits(1e9, [f64::NEG_INFINITY, 0.0])?;
    close(many.log_density([0.0, 1e9]), 0.0);
    assert_eq!(many.log_density([1.0, 1e9 - 1.0]), f64::NEG_INFINITY);
    close(Multinomial::from_logits(2.0, [0.0, -900.0])?.log_density([0.0, 2.0]), -1800.0);
    Ok(())
}

#[test]
fn a_dirichlet_density_has_its_limit_on_an_edge() -> Outcome {
    let on_edge = |a: [f64; 3]| Dirichlet::new(a).map(|family| family.density([0.0, 0.5, 0.5]));
    close(on_edge([1.0, 1.0, 1.0])?, 2.0);
    close(on_edge([1.0, 3e3, 3e3])?, 6e3 * Beta::new(3e3, 3e3)?.density(0.5));
    assert_eq!([on_edge([2.0, 1.0, 1.0])?, on_edge([3e3, 3e3, 3e3])?], [0.0; 2]);
    assert_eq!(on_edge([0.5, 1.0, 1.0])?, f64::INFINITY);
    Ok(())
}

#[test]
fn dirichlet_draws_with_tiny_shapes_add_up_to_one() -> Outcome {
    for (scale, share) in [(1e-3, 0.249995), (1e-320, 0.25)] {
        let (family, count) = (Dirichlet::new([2.0 * scale, 6.0 * scale])?, 100_000);
        let draws: Vec<DVector<f64>> = rng().sample_iter(&family).take(count).collect();
        assert!(draws.iter().all(|x| (x.sum() - 1.0).abs() < 1e-15 && x.min() > 0.0));
        let found = draws.iter().filter(|x| x[0] > 0.5).count() as f64 / count as f64;
        assert!((found - share).abs() < 4.0 * (share * (1.0 - share) / count as f64).sqrt());
    }
    Ok(())
}

#[test]
fn huge_totals_are_shared_out_in_proportion() -> Outcome {
    for n in [1e15, 1e25] {
        let counts = Multinomial::new(n, [0.25, 0.0, 0.75])?;
        for x in [counts.draw(&mut rng())?, counts.mode()?] {
            assert!((x[0] / n - 0.25).abs() < 1e-6 && x[1] == 0.0, "{x}");
            assert!(counts.log_density(&x).is_finite());
        }
    }
    Ok(())
}

#[test]
fn lkj_has_the_right_constant() -> Outcome {
    close(LKJ::new(2, 3.0)?.log_density([[1.0, 0.4], [0.4, 1.0]]), -0.413245295427127);
    let matrix = [[1.0, 0.3, -0.2], [0.3, 1.0, 0.6], [-0.2, 0.6, 1.0]];
    close(LKJ::new(3, 1.0)?.log_density(matrix), -1.59631259113886);
    Ok(())
}

#[test]
fn draws_at_extreme_parameters_are_in_the_support() -> Outcome {
    let mut rng = rng();
    for _ in 0..300 {
        let (size, shape) = (rng.random_range(2..12), 10f64.powf(rng.random_range(-8.0..12.0)));
        let matrices = LKJ::new(size, shape)?;
        assert!(matrices.log_density(rng.sample(matrices)).is_finite(), "{matrices:?}");
        let factors = LKJCholesky::new(size, shape)?;
        assert!(factors.log_density(rng.sample(factors)).is_finite(), "{factors:?}");
        let counts = DirichletMultinomial::new(1e6, vec![shape; size])?;
        assert!(counts.log_density(rng.sample(&counts)).is_finite(), "{counts:?}");
        let heavy = MvStudentT::new(shape, CENTRE, COVARIANCE)?;
        assert!(rng.sample(&heavy).iter().all(|x| x.is_finite()), "{heavy:?}");
    }
    let explosive = AR::new([3.0, -2.5], 1.0, Normal::STANDARD, 5000)?;
    assert!(rng.sample(explosive).iter().all(|x| x.is_finite()));
    Ok(())
}

#[test]
fn a_singular_covariance_gives_draws_and_a_density_in_its_plane() -> Outcome {
    // The vector (1 + z, 5, 2e6 z).
    let covariance = [[1.0, 0.0, 2e6], [0.0, 0.0, 0.0], [2e6, 0.0, 4e12]];
    let line = MvNormal::new([1.0, 5.0, 0.0], covariance)?;
    let draws: Vec<DVector<f64>> = rng().sample_iter(&line).take(10_000).collect();
    for x in &draws {
        assert!(x[1] == 5.0 && (x[2] / 2e6 - (x[0] - 1.0)).abs() < 1e-14);
        close(
            line.log_density(x),
            Normal::STANDARD.log_density(x[0] - 1.0) - 2e6_f64.hypot(1.0).ln(),
        );
    }
    let variance = draws.iter().map(|x| (x[0] - 1.0).powi(2)).sum::<f64>() / 1e4;
    assert!((variance - 1.0).abs() < 4.0 * 2e-4_f64.sqrt());
    assert_eq!(line.log_density([1.001, 5.0, 0.0]), f64::NEG_INFINITY);
    assert_eq!(line.log_density([1.0, 5.001, 0.0]), f64::NEG_INFINITY);

    let point = MvNormal::new([1.0, 2.0], [[0.0; 2]; 2])?;
    assert_eq!(point.density(point.draw(&mut rng())?), 1.0);
    Ok(())
}

#[test]
fn a_smooth_kernel_needs_no_jitter() -> Outcome {
    for (size, scale) in [(30, 1e-8), (200, 1.0), (200, 1e12)] {
        let kernel =
            |a: usize, b: usize| scale * (-0.5 * ((a as f64 - b as f64) / 20.0).powi(2)).exp();
        let process = MvNormal::new(0.0, DMatrix::from_fn(size, size, kernel))?;
        let draws: Vec<DVector<f64>> = rng().sample_iter(&process).take(2000).collect();
        assert!(draws.iter().all(|x| process.log_density(x).is_finite()));
        let found = draws.iter().map(|x| x[3] * x[23]).sum::<f64>() / 2000.0;
        let error = ((scale * scale + kernel(3, 23).powi(2)) / 2000.0).sqrt();
        assert!((found - kernel(3, 23)).abs() < 4.0 * error);
    }
    Ok(())
}

#[test]
fn a_nearly_singular_covariance_keeps_its_full_density() -> Outcome {
    let gap = 2f64.powi(-36);
    let normal = MvNormal::new(0.0, [[1.0, 1.0], [1.0, 1.0 + gap]])?;
    let second = Normal::new(0.5, gap.sqrt())?.log_density(0.501);
    close(normal.log_density([0.5, 0.501]), Normal::STANDARD.log_density(0.5) + second);
    Ok(())
}
