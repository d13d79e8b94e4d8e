//! The optical constants of named substances.

use crate::description::unknown;
use crate::math::Rgb;

/// The real and imaginary index in RGB, from the measured spectra that Mitsuba 3.9 ships (mostly Palik's handbook).
const CONDUCTORS: &[(&str, [f32; 3], [f32; 3])] = &[
    ("Ag", [0.1553, 0.1167, 0.1384], [4.828, 3.122, 2.147]),
    ("Al", [1.658, 0.8804, 0.5212], [9.224, 6.27, 4.837]),
    ("AlAs", [3.605, 3.233, 2.216], [0.0006794, 0.0, 0.007513]),
    ("AlSb", [0.0, 4.139, 4.669], [0.0, 0.09401, 1.301]),
    ("Au", [0.143, 0.3753, 1.442], [3.983, 2.386, 1.603]),
    ("Be", [4.185, 3.185, 2.784], [3.835, 3.01, 2.869]),
    ("Cr", [4.37, 2.917, 1.655], [5.207, 4.231, 3.755]),
    ("CsI", [2.145, 1.702, 1.662], [0.0, 0.0, 0.0]),
    ("Cu", [0.201, 0.9237, 1.102], [3.913, 2.453, 2.142]),
    ("Cu2O", [3.552, 2.95, 2.752], [0.1142, 0.1939, 0.6061]),
    ("CuO", [3.248, 2.448, 2.21], [0.5211, 0.57, 0.7222]),
    ("Cu_palik", [0.2132, 0.9197, 1.102], [3.922, 2.457, 2.137]),
    ("Hg", [2.399, 1.44, 0.9096], [6.328, 4.372, 3.422]),
    ("HgTe", [4.779, 3.231, 2.66], [1.632, 1.581, 1.729]),
    ("Ir", [3.086, 2.082, 1.618], [5.592, 4.067, 3.267]),
    ("K", [0.06404, 0.04641, 0.03818], [2.104, 1.349, 0.9131]),
    ("Li", [0.2658, 0.1956, 0.2209], [3.54, 2.311, 1.669]),
    ("MgO", [2.09, 1.651, 1.595], [0.0, 0.0, 0.0]),
    ("Mo", [4.484, 3.525, 2.776], [4.111, 3.421, 3.151]),
    ("Na", [0.06027, 0.05614, 0.06199], [3.179, 2.112, 1.579]),
    ("Nb", [3.42, 2.79, 2.396], [3.441, 2.738, 2.58]),
    ("Ni", [2.367, 1.663, 1.467], [4.499, 3.05, 2.345]),
    ("Rh", [2.586, 1.86, 1.554], [6.782, 4.703, 3.976]),
    ("Se-e", [5.723, 4.166, 4.081], [0.8711, 1.105, 1.565]),
    ("Se", [4.058, 2.843, 2.821], [0.754, 0.6384, 0.5218]),
    ("SiC", [3.172, 2.526, 2.479], [0.0, 0.0, 0.0]),
    ("SnTe", [4.524, 1.982, 1.282], [0.0, 0.0, 0.0]),
    ("Ta", [2.063, 2.393, 2.628], [2.408, 1.741, 1.947]),
    ("Te-e", [7.509, 4.296, 2.37], [5.584, 4.947, 3.998]),
    ("Te", [7.39, 4.482, 2.637], [3.256, 3.527, 3.292]),
    ("ThF4", [1.831, 1.442, 1.388], [0.0, 0.0, 0.0]),
    ("TiC", [3.701, 2.837, 2.582], [3.266, 2.352, 2.173]),
    ("TiN", [1.648, 1.151, 1.38], [3.368, 1.943, 1.102]),
    ("TiO2-e", [3.107, 2.513, 2.582], [0.0, 0.0, 0.0001827]),
    ("TiO2", [3.457, 2.802, 2.905], [0.0001053, 0.0, 0.0006529]),
    ("VC", [3.658, 2.753, 2.533], [3.068, 2.199, 1.963]),
    ("VN", [2.866, 2.119, 1.94], [3.032, 2.056, 1.616]),
    ("V", [4.278, 3.513, 2.761], [3.491, 2.889, 3.112]),
    ("W", [4.371, 3.3, 2.998], [3.501, 2.605, 2.273]),
    ("a-C", [2.944, 2.227, 1.968], [0.8875, 0.7993, 0.8153]),
    ("d-C", [2.709, 2.319, 2.229], [0.0, 0.0, 0.0]),
    // Brass, which pbrt has.
    ("CuZn", [0.444, 0.527, 1.094], [3.695, 2.765, 1.829]),
    // A perfect mirror.
    ("none", [0.0; 3], [1.0; 3]),
];

const EVERYDAY_NAMES: [(&str, &str); 10] = [
    ("aluminium", "Al"),
    ("aluminum", "Al"),
    ("brass", "CuZn"),
    ("chromium", "Cr"),
    ("copper", "Cu"),
    ("gold", "Au"),
    ("mercury", "Hg"),
    ("nickel", "Ni"),
    ("silver", "Ag"),
    ("tungsten", "W"),
];

const DIELECTRICS: [(&str, f32); 23] = [
    ("vacuum", 1.0),
    ("helium", 1.000_036),
    ("hydrogen", 1.000_132),
    ("air", 1.000_277),
    ("carbon dioxide", 1.00045),
    ("water", 1.333),
    ("acetone", 1.36),
    ("ethanol", 1.361),
    ("carbon tetrachloride", 1.461),
    ("glycerol", 1.4729),
    ("benzene", 1.501),
    ("silicone oil", 1.52045),
    ("bromine", 1.661),
    ("water ice", 1.31),
    ("fused quartz", 1.458),
    ("pyrex", 1.47),
    ("acrylic glass", 1.49),
    ("polypropylene", 1.49),
    ("bk7", 1.5046),
    ("sodium chloride", 1.544),
    ("amber", 1.55),
    ("pet", 1.575),
    ("diamond", 2.419),
];

/// The `eta` and `k` of a conductor such as `Au` or `gold`, or a message that suggests another name.
pub fn conductor(name: &str) -> Result<(Rgb, Rgb), String> {
    let everyday = EVERYDAY_NAMES.iter().find(|(everyday, _)| everyday.eq_ignore_ascii_case(name));
    let symbol = everyday.map_or(name, |(_, symbol)| symbol);
    let find = |symbol: &str| CONDUCTORS.iter().find(|(known, ..)| known.eq_ignore_ascii_case(symbol));
    match find(symbol).or_else(|| find(symbol.strip_suffix("_palik")?)) {
        Some(&(_, eta, k)) => Ok((eta.into(), k.into())),
        None => Err(unknown("metal", name, CONDUCTORS.iter().map(|row| row.0).chain(EVERYDAY_NAMES.map(|row| row.0)))),
    }
}

/// The index of refraction of a clear substance such as `water`, or a message that suggests another name.
pub fn dielectric(name: &str) -> Result<f32, String> {
    let found = DIELECTRICS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    found.map(|&(_, index)| index).ok_or_else(|| unknown("substance", name, DIELECTRICS.map(|row| row.0)))
}
