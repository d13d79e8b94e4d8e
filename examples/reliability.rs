//! A reliability problem solved five ways by `mistrace::stats`, with no rendering: `cargo run --example reliability`.
//!
//! A steel cantilever carries a load at its tip and fails if the tip sags more than 65 mm. Load, stiffness and the
//! section's sizes are log-normal, so the logarithm of the sag is normal and the exact answer is known.

use mistrace::stats::rare::extrapolate::TailFit;
use mistrace::stats::rare::proposal::Stop;
use mistrace::stats::rare::{self, Event, Failure, Probability, cross_entropy, design_point, subset};
use mistrace::stats::{Random, normal};

/// The median and logarithmic deviation of the load (N), Young's modulus (Pa), width (m) and height (m).
const INPUTS: [(f64, f64); 4] = [(5e3, 0.2), (210e9, 0.05), (0.04, 0.02), (0.1, 0.02)];
const LENGTH: f64 = 2.1;

/// The tip's sag in metres, for standard normal inputs.
fn sag(u: &[f64]) -> f64 {
    let [load, modulus, width, height] = std::array::from_fn(|i| INPUTS[i].0 * (INPUTS[i].1 * u[i]).exp());
    4.0 * load * LENGTH.powi(3) / (modulus * width * height.powi(3))
}

fn report(method: &str, evaluations: u64, result: Result<Probability, Failure>) {
    print!("{method:<22}{evaluations:>7} evaluations   ");
    match result {
        Ok(Probability { value, interval: [low, high], .. }) => println!("{value:.2e}   95%: {low:.2e} to {high:.2e}"),
        Err(failure) => println!("{failure}"),
    }
}

fn main() -> Result<(), Failure> {
    let event = Event { dimension: 4, threshold: 0.065, g: sag };
    let variance: f64 = INPUTS.iter().zip([1.0, 1.0, 1.0, 3.0]).map(|(input, power)| (input.1 * power).powi(2)).sum();
    println!("exact {:.2e}", normal::survival((event.threshold / sag(&[0.0; 4])).ln() / variance.sqrt()));

    let design = design_point::find(&event, &[0.0; 4])?;
    println!("FORM  {:.2e}\nSORM  {:.2e}\ndesign point {:.2?}\n", design.form(), design.sorm(&event)?, design.point);

    for (method, outcome) in [
        ("direct sampling", rare::direct(&event, 100_000, 1)),
        ("subset simulation", subset::simulate(&event, &subset::Settings::default(), 2).outcome),
        ("cross-entropy", cross_entropy::estimate(&event, &cross_entropy::Settings::default(), 3).outcome),
        ("design-point sampling", design.sample(&event, Stop::default(), 4)),
    ] {
        report(method, outcome.evaluations, outcome.probability);
    }

    let mut random = Random::new(5);
    let sags: Vec<f64> = (0..100_000).map(|_| sag(&[(); 4].map(|()| random.normal()))).collect();
    if let Some(result) = TailFit::new(&sags, 1000, 6)?.probability(event.threshold) {
        report("tail extrapolation", 100_000, result);
    }
    Ok(())
}
