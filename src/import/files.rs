//! Finds, reads and remembers the files of one scene.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::mesh::{self, LoadedMesh, MeshOptions};
use super::{Result, image};
use crate::description::{Image, Place, SceneError, Source, SourceText, limits, suggestion};

/// A file that [`Files::prefetch`] decodes ahead of its use.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wanted {
    Image(PathBuf),
    Mesh(PathBuf, MeshOptions),
}

#[derive(Default)]
pub struct Files {
    /// Where a name is looked for when it is not beside the file that gives it.
    pub search: Vec<PathBuf>,
    /// The folder that names may not lead out of.
    confinement: Option<PathBuf>,
    digests: Mutex<BTreeMap<PathBuf, u64>>,
    /// The bytes of text that were read for the first time, and again.
    text_bytes: Mutex<[usize; 2]>,
    images: Mutex<HashMap<PathBuf, Result<Arc<Image>>>>,
    meshes: Mutex<HashMap<(PathBuf, MeshOptions), Result<LoadedMesh>>>,
    listings: Mutex<HashMap<PathBuf, Arc<Listing>>>,
}

/// The names in a folder, by their lower case.
type Listing = HashMap<String, Vec<String>>;

/// The lock only guards insertions, so what it holds is sound even after another thread's panic.
fn locked<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

impl Files {
    pub fn confined_to(folder: &Path) -> Self {
        Self { confinement: Some(folder.to_owned()), ..Self::default() }
    }

    /// The file that `name` means where it is written. Backslashes and the wrong letter case are forgiven.
    pub fn find(&self, name: &str, place: &Place) -> Result<PathBuf> {
        let missing = || not_found(&beside(&place.source.path).join(name.replace('\\', "/")));
        let found = self.look_for(&place.source.path, name).and_then(|found| found.ok_or_else(missing));
        found.map_err(|error| error.or_at(place))
    }

    /// The file that `name` means in the file `naming`, if there is one. Modelling programs write paths from their
    /// own machine, so the last part of the name is tried too.
    pub fn find_exported(&self, naming: &Path, name: &str) -> Result<Option<PathBuf>> {
        match self.look_for(naming, name)? {
            None => self.look_for(naming, name.rsplit(['/', '\\']).next().unwrap_or(name)),
            found => Ok(found),
        }
    }

    fn look_for(&self, naming: &Path, name: &str) -> Result<Option<PathBuf>> {
        let relative = PathBuf::from(name.replace('\\', "/"));
        let folders = std::iter::once(beside(naming)).chain(self.search.iter().map(PathBuf::as_path));
        let mut candidates = folders.map(|folder| folder.join(&relative));
        if let Some(folder) = &self.confinement
            && let Some(path) = candidates.clone().find(|path| !lies_in(path, folder))
        {
            return Err(SceneError::new(format!("{} may lie outside the scene's folder", path.display())));
        }
        match candidates.clone().find(|path| path.is_file()) {
            Some(path) => Ok(Some(path.components().collect())),
            None => candidates.find_map(|path| self.in_any_case(&path).transpose()).transpose(),
        }
    }

    /// The file whose path differs from `path` in letter case alone.
    fn in_any_case(&self, path: &Path) -> Result<Option<PathBuf>> {
        let mut found = PathBuf::new();
        for component in path.components() {
            match component {
                Component::Normal(name) if !found.join(name).exists() => {
                    let listing = cached(&self.listings, found.clone(), || Arc::new(listing(&found)));
                    match listing.get(&name.to_string_lossy().to_lowercase()).map_or(&[][..], Vec::as_slice) {
                        [] => return Ok(None),
                        [only] => found.push(only),
                        [a, b, ..] => {
                            let name = name.display();
                            return Err(SceneError::new(format!(
                                "`{name}` could be `{a}` or `{b}`, which differ only in letter case"
                            )));
                        }
                    }
                }
                _ => found.push(component),
            }
        }
        Ok(found.is_file().then_some(found))
    }

    /// A file's bytes, unpacked if its name ends in `.gz`.
    pub fn bytes(&self, path: &Path) -> Result<Vec<u8>> {
        let failed = |error: std::io::Error| match error.kind() {
            std::io::ErrorKind::NotFound => not_found(path),
            _ => SceneError::new(format!("cannot read {}: {error}", path.display())),
        };
        let metadata = std::fs::metadata(path).map_err(failed)?;
        if !metadata.is_file() || metadata.len() > limits::FILE_BYTES {
            let most = limits::FILE_BYTES >> 30;
            return Err(SceneError::new(format!("{} is not a plain file of at most {most} GiB", path.display())));
        }
        let bytes = std::fs::read(path).map_err(failed)?;
        if bytes.starts_with(b"version https://git-lfs") {
            return Err(SceneError::new(format!(
                "{} is a Git LFS pointer; fetch its content with `git lfs pull`",
                path.display()
            )));
        }
        self.record(path, &bytes);
        match path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            true => unpack(flate2::bufread::MultiGzDecoder::new(&bytes[..]), bytes.len()).map_err(failed),
            false => Ok(bytes),
        }
    }

    /// Counts these bytes among the scene's sources.
    pub fn record(&self, path: &Path, bytes: &[u8]) {
        let digest = xxhash_rust::xxh3::xxh3_64(bytes);
        locked(&self.digests).insert(path.to_owned(), digest);
    }

    /// A file's text. Files that include each other many times over are refused before they fill the memory.
    pub fn text(&self, path: &Path) -> Result<Arc<SourceText>> {
        const FREE_REPEATS: usize = 1 << 24;
        let is_repeat = locked(&self.digests).contains_key(path);
        let bytes = self.bytes(path)?;
        let mut counts = locked(&self.text_bytes);
        counts[usize::from(is_repeat)] += bytes.len();
        match *counts {
            [first, again] if again > FREE_REPEATS + 8 * first => {
                Err(SceneError::new(format!("{} is included too often; use instances", path.display())))
            }
            _ => Ok(SourceText::new(path, encoding_rs::UTF_8.decode(&bytes).0)),
        }
    }

    /// Decodes these files in parallel, each once. Errors wait until [`Self::image`] or [`Self::mesh`] asks.
    pub fn prefetch(&self, wanted: impl IntoIterator<Item = Wanted>) {
        let mut files = BTreeMap::<(PathBuf, bool), Vec<MeshOptions>>::new();
        for wanted in wanted {
            match wanted {
                Wanted::Image(path) => _ = files.entry((path, true)).or_default(),
                Wanted::Mesh(path, options) => files.entry((path, false)).or_default().push(options),
            }
        }
        // Images go first, since one of them cannot be shared out between threads.
        let mut files: Vec<_> = files.into_iter().collect();
        files.sort_by_key(|((_, is_image), _)| !is_image);
        files.into_iter().par_bridge().for_each(|((path, is_image), mut variants)| {
            if is_image {
                _ = self.image(&path);
            } else if let Ok(bytes) = self.bytes(&path) {
                variants.sort_unstable();
                variants.dedup();
                variants.par_iter().for_each(|&options| {
                    _ = cached(&self.meshes, (path.clone(), options), || mesh::decode(&path, &bytes, options));
                });
            }
        });
    }

    pub fn image(&self, path: &Path) -> Result<Arc<Image>> {
        cached(&self.images, path.to_owned(), || image::decode(path, &self.bytes(path)?).map(Arc::new))
    }

    /// The image that `name` means where it is written.
    pub fn named_image(&self, name: &str, place: &Place) -> Result<Arc<Image>> {
        self.image(&self.find(name, place)?).map_err(|error| error.or_at(place))
    }

    pub fn mesh(&self, path: &Path, options: MeshOptions) -> Result<LoadedMesh> {
        cached(&self.meshes, (path.to_owned(), options), || mesh::decode(path, &self.bytes(path)?, options))
    }

    /// Every file read so far, in the order of their paths.
    pub fn sources(&self) -> Vec<Source> {
        locked(&self.digests).iter().map(|(path, &digest)| Source { path: path.clone(), digest }).collect()
    }
}

fn cached<K: Eq + std::hash::Hash, V: Clone>(cache: &Mutex<HashMap<K, V>>, key: K, make: impl FnOnce() -> V) -> V {
    if let Some(value) = locked(cache).get(&key) {
        return value.clone();
    }
    let value = make();
    locked(cache).entry(key).or_insert(value).clone()
}

/// Reads a decompressor to its end. No mesh packs to a hundredth, so a stream that does is refused before it fills
/// the memory.
pub fn unpack(stream: impl Read, packed_bytes: usize) -> std::io::Result<Vec<u8>> {
    let most = (100 * packed_bytes as u64).clamp(1 << 28, limits::FILE_BYTES);
    let mut bytes = Vec::new();
    match stream.take(most).read_to_end(&mut bytes)? as u64 {
        length if length < most => Ok(bytes),
        _ => Err(std::io::Error::other(format!("it unpacks to more than {} MiB", most >> 20))),
    }
}

/// The lower-case extension, before any `.gz`.
pub fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    name.rsplit_once('.').map_or("", |(_, extension)| extension).to_owned()
}

/// The folder that holds a file.
pub fn beside(file: &Path) -> &Path {
    file.parent().unwrap_or(Path::new(""))
}

fn lies_in(path: &Path, folder: &Path) -> bool {
    let descends = |step| matches!(step, Component::Normal(_) | Component::CurDir);
    path.strip_prefix(folder).is_ok_and(|rest| rest.components().all(descends))
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort_unstable();
    names
}

fn listing(folder: &Path) -> Listing {
    let mut listing = Listing::new();
    names_in(folder).into_iter().for_each(|name| listing.entry(name.to_lowercase()).or_default().push(name));
    listing
}

fn not_found(path: &Path) -> SceneError {
    if path.exists() {
        return SceneError::new(format!("{} is a folder, a device or a pipe, not a plain file", path.display()));
    } else if path.to_string_lossy().contains(char::is_control) {
        return SceneError::new(format!("cannot find {path:?}: a backslash was read as an escape; write / instead"));
    }
    SceneError { missing: Some(path.into()), ..SceneError::new(format!("cannot find the file {}", path.display())) }
}

/// Suggests another name for a missing file. That reads its whole folder, so it is left for the one error that is shown.
pub fn with_suggestion(mut error: SceneError) -> SceneError {
    if let Some(path) = error.missing.take() {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        error.message += &suggestion(&name, names_in(beside(&path)).iter().map(String::as_str));
    }
    error
}
