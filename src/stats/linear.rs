//! The little linear algebra that the estimators need.

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Brings a symmetric matrix, and any further columns, to diagonal form by Gauss-Jordan elimination.
///
/// The diagonal is positive if the matrix is positive definite, and its product is the determinant. A row that
/// depends on earlier ones becomes 0.
pub fn eliminate(rows: &mut [Vec<f64>]) {
    let sizes: Vec<f64> = rows.iter().enumerate().map(|(i, row)| row[i].abs()).collect();
    for (i, size) in sizes.into_iter().enumerate() {
        if rows[i][i].abs() <= 1e-12 * size {
            rows[i].fill(0.0);
            continue;
        }
        let pivot = rows[i].clone();
        for (_, row) in rows.iter_mut().enumerate().filter(|&(k, _)| k != i) {
            let factor = row[i] / pivot[i];
            row.iter_mut().zip(&pivot).for_each(|(entry, above)| *entry -= factor * above);
        }
    }
}

/// A solution of `Ax = b` for a positive semidefinite `A`, given the rows of `A` with `b` as their last column.
pub fn solve(mut rows: Vec<Vec<f64>>) -> Vec<f64> {
    eliminate(&mut rows);
    rows.iter().enumerate().map(|(i, row)| if row[i] == 0.0 { 0.0 } else { row[rows.len()] / row[i] }).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn solves_regular_and_singular_systems() {
        assert_eq!(super::solve(vec![vec![2.0, 1.0, 4.0], vec![1.0, 2.0, 5.0]]), [1.0, 2.0]);
        assert_eq!(super::solve(vec![vec![1.0, 1.0, 3.0], vec![1.0, 1.0, 3.0]]), [3.0, 0.0]);
    }
}
