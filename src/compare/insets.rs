//! Finds the places where renders look most different.

use rayon::prelude::*;

use crate::film::Window;
use crate::stats::Moments;

/// An inset is this many blocks wide and high.
const BLOCKS: u32 = 4;

/// Sums over some pixels and their colours.
#[derive(Clone, Copy, Default)]
struct Block {
    /// Of the steps from pixel to pixel.
    roughness: f32,
    brightness: f32,
}

#[derive(Clone)]
struct Candidate {
    window: Window,
    score: f32,
    /// How much rougher than the smoothest each picture is there, as a unit vector.
    noises: Vec<f32>,
}

/// Up to `count` squares that do not overlap. Each shows where some pictures are much noisier than the smoothest, and
/// they favour different pictures, so that each weakness is shown. Pictures are in sRGB bytes, as they will be seen.
pub fn telling_insets(pictures: &[&[[u8; 3]]], [width, height]: [u32; 2], count: usize) -> Vec<Window> {
    let block = (width.min(height) / 8).max(16).min(width.min(height) / 2) / BLOCKS;
    if block == 0 {
        return Vec::new();
    }
    let (columns, rows, side) = (width / block, height / block, block * BLOCKS);
    let summarise = |pixels: &&[[u8; 3]]| {
        let mut blocks = vec![Block::default(); (columns * rows) as usize];
        for (row, y) in pixels.chunks(width as usize).zip(0..rows * block) {
            for (pair, x) in row.windows(2).zip(0..columns * block) {
                let sums = &mut blocks[(y / block * columns + x / block) as usize];
                for (left, right) in pair[0].into_iter().zip(pair[1]) {
                    sums.roughness += f32::from(left.abs_diff(right));
                    sums.brightness += f32::from(left);
                }
            }
        }
        blocks
    };
    let summaries: Vec<Vec<Block>> = pictures.par_iter().map(summarise).collect();
    let mut candidates = Vec::new();
    for (column, row) in (0..=rows - BLOCKS).flat_map(|row| (0..=columns - BLOCKS).map(move |column| (column, row))) {
        let blocks = || (0..BLOCKS * BLOCKS).map(|at| ((row + at / BLOCKS) * columns + column + at % BLOCKS) as usize);
        let roughness = |picture: &Vec<Block>| blocks().map(|at| picture[at].roughness).sum::<f32>();
        let Some(smoothest) = summaries.iter().min_by(|a, b| roughness(a).total_cmp(&roughness(b))) else { break };
        // A place with an edge or a highlight in it can be recognised, and a flat one cannot.
        let brightness = blocks().map(|at| f64::from(smoothest[at].brightness / (block * block) as f32));
        let interest = 0.3 + (Moments::from_iter(brightness).variance().sqrt() as f32 / 120.0).min(1.0);
        let window = Window { x: column * block, y: row * block, width: side, height: side };
        let mut noises: Vec<f32> =
            summaries.iter().map(|picture| roughness(picture) - 0.95 * roughness(smoothest)).collect();
        let length = noises.iter().map(|noise| noise * noise).sum::<f32>().sqrt();
        noises.iter_mut().for_each(|noise| *noise /= length.max(1.0));
        candidates.push(Candidate { window, score: interest * length, noises });
    }
    let mut chosen = Vec::new();
    while chosen.len() < count
        && let Some(best) = candidates.iter().max_by(|a, b| a.score.total_cmp(&b.score)).cloned()
    {
        chosen.push(best.window);
        let apart = |other: Window| other.x.abs_diff(best.window.x).max(other.y.abs_diff(best.window.y));
        candidates.retain(|candidate| apart(candidate.window) > side);
        for other in &mut candidates {
            let likeness: f32 = other.noises.iter().zip(&best.noises).map(|(a, b)| a * b).sum();
            other.score *= (1.0 - 0.8 * likeness.powi(4)) * if apart(other.window) < 2 * side { 0.5 } else { 1.0 };
        }
    }
    chosen.sort_by_key(|region| (region.x, region.y));
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_picture_has_its_noisy_place_shown() {
        let noisy_at = |left: usize, strength: u8| -> Vec<[u8; 3]> {
            let noisy = |at: usize| (left..left + 16).contains(&(at % 100)) && (20..36).contains(&(at / 100));
            (0..100 * 60).map(|at| [if noisy(at) { at as u8 % 2 * strength } else { 0 }; 3]).collect()
        };
        let insets = telling_insets(&[&noisy_at(8, 200), &noisy_at(72, 20)], [100, 60], 2);
        let shows = |inset: &Window, left: u32| inset.x.abs_diff(left) <= 8 && inset.y.abs_diff(20) <= 8;
        assert!(insets.len() == 2 && shows(&insets[0], 8) && shows(&insets[1], 72), "{insets:?}");
    }

    proptest::proptest! {
        #[test]
        fn insets_lie_inside_the_picture(width in 1u32..80, height in 1u32..80) {
            let picture = vec![[0; 3]; (width * height) as usize];
            assert!(telling_insets(&[&picture], [width, height], 3).iter().all(|inset| inset.x + inset.width <= width && inset.y + inset.height <= height));
        }
    }
}
