//! Finds the places where renders look most different.

use rayon::prelude::*;

use crate::film::Window;

/// An inset is this many blocks wide and high.
const BLOCKS: u32 = 4;

/// Up to `count` squares that do not overlap. Each shows where one picture is much noisier than the smoothest, and
/// the pictures take turns, so that each one's weakness is shown. Pictures are in sRGB bytes, as they will be seen.
pub fn telling_insets(pictures: &[&[[u8; 3]]], [width, height]: [u32; 2], count: usize) -> Vec<Window> {
    let block = (width.min(height) / 10).max(16).min(width.min(height) / 2) / BLOCKS;
    if block == 0 {
        return Vec::new();
    }
    let (columns, rows, side) = (width / block, height / block, block * BLOCKS);
    let roughness = |pixels: &&[[u8; 3]]| {
        let mut blocks = vec![0.0; (columns * rows) as usize];
        for (row, y) in pixels.chunks(width as usize).zip(0..rows * block) {
            for (pair, x) in row.windows(2).zip(0..columns * block) {
                let step: u16 = (0..3).map(|color| u16::from(pair[0][color].abs_diff(pair[1][color]))).sum();
                blocks[(y / block * columns + x / block) as usize] += f32::from(step);
            }
        }
        blocks
    };
    let roughness: Vec<Vec<f32>> = pictures.par_iter().map(roughness).collect();
    let mut candidates = Vec::new();
    for (column, row) in (0..=rows - BLOCKS).flat_map(|row| (0..=columns - BLOCKS).map(move |column| (column, row))) {
        let blocks = || (0..BLOCKS * BLOCKS).map(|at| ((row + at / BLOCKS) * columns + column + at % BLOCKS) as usize);
        let sums: Vec<f32> = roughness.iter().map(|picture| blocks().map(|at| picture[at]).sum()).collect();
        let least = sums.iter().copied().fold(f32::INFINITY, f32::min);
        let region = Window { x: column * block, y: row * block, width: side, height: side };
        // A little of the detail that all share makes the place recognisable.
        candidates.extend(sums.iter().enumerate().map(|(picture, sum)| (region, picture, sum - 0.8 * least)));
    }
    let mut chosen = Vec::new();
    while chosen.len() < count
        && let Some(&(region, picture, _)) = candidates.iter().max_by(|a, b| a.2.total_cmp(&b.2))
    {
        chosen.push(region);
        let apart = |other: Window| other.x.abs_diff(region.x).max(other.y.abs_diff(region.y));
        candidates.retain(|candidate| apart(candidate.0) > side);
        for (other, whose, score) in &mut candidates {
            *score *= if *whose == picture { 0.2 } else { 1.0 } * if apart(*other) < 2 * side { 0.5 } else { 1.0 };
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
        assert_eq!(insets, [8, 72].map(|x| Window { x, y: 20, width: 16, height: 16 }));
    }

    proptest::proptest! {
        #[test]
        fn insets_lie_inside_the_picture(width in 1u32..80, height in 1u32..80) {
            let picture = vec![[0; 3]; (width * height) as usize];
            assert!(telling_insets(&[&picture], [width, height], 3).iter().all(|inset| inset.x + inset.width <= width && inset.y + inset.height <= height));
        }
    }
}
