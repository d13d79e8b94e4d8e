//! Parses the XML into a [`Tree`], expanding includes and parameters.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use glam::{Affine3A, Mat3, Mat4, Vec3, Vec4};

use super::tree::{Node, Property, Spectrum, Tree, Value};
use crate::description::{Place, SourceText, limits, look_at, unknown};
use crate::import::number::{parse_hex_color, parse_number, parse_numbers};
use crate::import::{Loader, Result, spectrum};
use crate::math::{Rgb, srgb_to_linear};

const PLUGINS: [&str; 13] = [
    "bsdf",
    "emitter",
    "film",
    "integrator",
    "medium",
    "phase",
    "rfilter",
    "sampler",
    "sensor",
    "shape",
    "subsurface",
    "texture",
    "volume",
];
const OTHER_TAGS: [&str; 17] = [
    "alias",
    "animation",
    "blackbody",
    "boolean",
    "default",
    "float",
    "include",
    "integer",
    "path",
    "point",
    "ref",
    "rgb",
    "spectrum",
    "srgb",
    "string",
    "transform",
    "vector",
];

pub fn parse(path: &Path, loader: &mut Loader) -> Result<Tree> {
    let mut parser = Parser { loader, tree: Tree::default(), ids: HashMap::new() };
    parser.file(path, None)?;
    let Parser { mut tree, ids, .. } = parser;
    tree.link(&ids)?;
    Ok(tree)
}

struct Parser<'a> {
    loader: &'a mut Loader,
    tree: Tree,
    ids: HashMap<String, usize>,
}

/// An XML element, with parameters substituted in its attributes.
struct Element<'a> {
    xml: roxmltree::Node<'a, 'a>,
    attributes: Vec<(&'a str, String, Place)>,
    place: Place,
}

impl Element<'_> {
    fn tag(&self) -> &str {
        self.xml.tag_name().name()
    }

    fn optional<T>(&self, name: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<Option<T>> {
        let found = self.attributes.iter().find(|attribute| attribute.0 == name);
        found.map(|(_, text, place)| parse(text.trim()).map_err(|message| place.error(message))).transpose()
    }

    fn required<T>(&self, name: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T> {
        self.optional(name, parse)?
            .ok_or_else(|| self.place.error(format!("<{}> needs the attribute `{name}`", self.tag())))
    }

    /// `value="1, 2, 3"`, `value="1"`, or any of `x`, `y` and `z`.
    fn vector(&self, default: f32) -> Result<Vec3> {
        let known = ["name", "value", "x", "y", "z", "angle"];
        if let Some((name, _, place)) = self.attributes.iter().find(|attribute| !known.contains(&attribute.0)) {
            return Err(place.error(unknown("attribute", name, known)));
        }
        let [x, y, z] = ["x", "y", "z"].map(|axis| self.optional(axis, parse_number).map(|x| x.unwrap_or(default)));
        Ok(self.optional("value", triple)?.unwrap_or(Vec3::new(x?, y?, z?)))
    }

    /// One step of a `<transform>`.
    fn step(&self) -> Result<Affine3A> {
        match self.tag() {
            "translate" => Ok(Affine3A::from_translation(self.vector(0.0)?)),
            "scale" => Ok(Affine3A::from_scale(self.vector(1.0)?)),
            "rotate" => {
                let axis =
                    self.vector(0.0)?.try_normalize().ok_or_else(|| self.place.error("the rotation has no axis"))?;
                Ok(Affine3A::from_axis_angle(axis, self.required("angle", parse_number)?.to_radians()))
            }
            "matrix" => self.required("value", matrix),
            "lookat" | "lookAt" => {
                let (from, at) = (self.required("origin", triple)?, self.required("target", triple)?);
                let up = self.optional("up", triple)?.filter(|&up| up != Vec3::ZERO);
                let up = up.unwrap_or_else(|| (at - from).normalize_or(Vec3::Z).any_orthonormal_pair().0);
                let placed = look_at(from, at, up).map(|placed| placed * super::ABOUT_TURN);
                placed.ok_or_else(|| self.place.error("the target is at the origin, or `up` lies along the view"))
            }
            other => {
                Err(self.place.error(unknown("transform", other, ["translate", "scale", "rotate", "matrix", "lookat"])))
            }
        }
    }
}

fn text(text: &str) -> Result<String, String> {
    Ok(text.to_owned())
}

fn triple(text: &str) -> Result<Vec3, String> {
    parse_numbers(text, &[1, 3]).map(|numbers| Vec3::from([0, 1, 2].map(|axis| numbers[axis % numbers.len()])))
}

fn matrix(text: &str) -> Result<Affine3A, String> {
    let numbers = parse_numbers(text, &[9, 16])?;
    let matrix = match numbers.len() {
        9 => Mat4::from_mat3(Mat3::from_cols_slice(&numbers)).transpose(),
        _ => Mat4::from_cols_slice(&numbers).transpose(),
    };
    match matrix.row(3).abs_diff_eq(Vec4::W, 1e-4) {
        true => Ok(Affine3A::from_mat4(matrix)),
        false => Err("the matrix's last row must be 0 0 0 1; it is written row by row".into()),
    }
}

/// `wavelength:value` pairs, or the same as two columns.
fn samples(text: &str) -> Result<Vec<(f32, f32)>, String> {
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default());
    let words = lines.flat_map(|line| line.split([':', ',', ' ', '\t'])).filter(|word| !word.is_empty());
    let numbers = words.map(parse_number).collect::<Result<Vec<_>, _>>()?;
    match numbers.as_chunks() {
        (pairs @ [_, _, ..], []) if pairs.is_sorted_by_key(|[wavelength, _]| *wavelength) => {
            Ok(pairs.iter().map(|&pair| pair.into()).collect())
        }
        _ => Err("a spectrum needs two or more pairs of a wavelength and a value, in rising order".into()),
    }
}

/// `intIOR` as `int_ior`. Names before version 2 are in camel case.
pub fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for (previous, letter) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        if letter.is_uppercase() && previous.is_lowercase() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}

/// The text with its `<?xml ...?>` blanked. The parser would refuse one after a blank line, or with a tab in it.
fn without_declaration(text: &str) -> String {
    let end = text.find("?>").filter(|_| text.trim_start().starts_with("<?xml")).map_or(0, |at| at + 2);
    text[..end].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect::<String>() + &text[end..]
}

/// The XML parser recurses, so runaway nesting is refused before it starts.
fn check_depth(source: &Arc<SourceText>) -> Result<()> {
    let (mut depth, mut at) = (0_usize, 0);
    while let Some(start) = source.text[at..].find('<').map(|length| at + length) {
        let rest = &source.text[start..];
        let mut quote = None;
        let closes_tag = |c: char| {
            quote = if quote == Some(c) { None } else { quote.or(Some(c).filter(|c| "\"'".contains(*c))) };
            c == '>' && quote.is_none()
        };
        let opaque =
            [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>")].into_iter().find(|(open, _)| rest.starts_with(open));
        let length = opaque.map_or_else(|| rest.find(closes_tag), |(_, close)| rest.find(close)).unwrap_or(rest.len());
        match &rest.as_bytes()[1..length] {
            [b'/', ..] => depth = depth.saturating_sub(1),
            [b'!' | b'?', ..] | [.., b'/'] => {}
            _ => depth += 1,
        }
        if depth > limits::NESTING {
            return Err(source
                .place(start..start + length)
                .error(format!("elements nest more than {} deep", limits::NESTING)));
        }
        at = start + length;
    }
    Ok(())
}

impl Parser<'_> {
    /// Reads a file's elements into the node `parent`, or as the whole scene.
    fn file(&mut self, path: &Path, parent: Option<usize>) -> Result<()> {
        self.loader.enter(path)?;
        let source = self.loader.files.text(path)?;
        check_depth(&source)?;
        let text = without_declaration(&source.text);
        let document = roxmltree::Document::parse(&text).map_err(|error| {
            let lines = source.text.split_inclusive('\n').take(error.pos().row as usize - 1);
            let start: usize = lines.map(str::len).sum();
            let column: usize =
                source.text[start..].chars().take(error.pos().col as usize - 1).map(char::len_utf8).sum();
            let at = match error {
                roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
                    source.text.trim_end().len()
                }
                _ => start + column,
            };
            source.place(at..at).error(format!("this is not well-formed XML: {error}"))
        })?;
        let root = self.element(document.root_element(), &source)?;
        let parent = parent.unwrap_or_else(|| {
            self.tree.legacy = root.xml.attribute("version").is_some_and(|version| version.starts_with("0."));
            self.tree.nodes.push(Node::new("scene", "scene".into(), root.place.clone()));
            0
        });
        match root.tag() {
            "scene" => self.children(&root, parent)?,
            _ => self.child(&root, parent)?,
        }
        self.loader.leave();
        Ok(())
    }

    fn element<'a>(&mut self, xml: roxmltree::Node<'a, 'a>, source: &Arc<SourceText>) -> Result<Element<'a>> {
        let attributes = xml.attributes().map(|attribute| {
            let place = source.place(attribute.range());
            let value = self.loader.parameters.substitute(attribute.value()).map_err(|message| place.error(message))?;
            Ok((attribute.name(), value, place))
        });
        Ok(Element { xml, attributes: attributes.collect::<Result<_>>()?, place: source.place(xml.range()) })
    }

    fn children(&mut self, element: &Element, parent: usize) -> Result<()> {
        element.xml.children().filter(roxmltree::Node::is_element).try_for_each(|xml| {
            let child = self.element(xml, &element.place.source)?;
            self.child(&child, parent)
        })
    }

    fn child(&mut self, element: &Element, parent: usize) -> Result<()> {
        let place = element.place.clone();
        match element.tag() {
            "default" => {
                self.loader.parameters.declare(&element.required("name", text)?, element.required("value", text)?)
            }
            "include" => {
                let path = self.loader.files.find(&element.required("filename", text)?, &place)?;
                self.file(&path, Some(parent)).map_err(|error| error.or_at(&place))?;
            }
            "path" => {
                let folder = element.required("value", text)?.replace('\\', "/");
                self.loader.files.search.extend(place.source.path.parent().map(|beside| beside.join(folder)));
            }
            "alias" => {
                let known = |id: &str| {
                    self.ids.get(id).copied().ok_or_else(|| unknown("id", id, self.ids.keys().map(String::as_str)))
                };
                let node = element.required("id", known)?;
                self.ids.insert(element.required("as", text)?, node);
            }
            _ => {
                let value = self.value(element)?;
                let name = match value {
                    Value::Node(_) | Value::Reference(_) => element.optional("name", text)?.unwrap_or_default(),
                    _ => element.required("name", text)?,
                };
                self.tree.nodes[parent].properties.push(Property::new(snake_case(&name), value, place));
            }
        }
        Ok(())
    }

    fn value(&mut self, element: &Element) -> Result<Value> {
        let has = |name| element.xml.has_attribute(name);
        let color = |encoded: bool| {
            let numbers =
                |text: &str| triple(text).map(|rgb| Rgb::from(if encoded { rgb.map(srgb_to_linear) } else { rgb }));
            element.required("value", |text| parse_hex_color(text).map_or_else(|| numbers(text), Ok))
        };
        Ok(match element.tag() {
            "float" | "integer" => Value::Number(element.required("value", parse_number)?),
            "string" => Value::Text(element.required("value", text)?),
            "boolean" => Value::Boolean(element.required("value", |text| {
                text.to_lowercase().parse().map_err(|_| format!("expected true or false, found `{text}`"))
            })?),
            "point" | "vector" => Value::Vector(element.vector(0.0)?),
            "rgb" => Value::Color(color(false)?),
            "srgb" => Value::Color(color(true)?),
            "ref" => Value::Reference(element.required("id", text)?),
            "transform" => Value::Transform(self.transform(element)?),
            "animation" => {
                self.tree.animated = true;
                let first = element.xml.first_element_child().map(|xml| self.element(xml, &element.place.source));
                Value::Transform(first.map_or(Ok(Affine3A::IDENTITY), |first| self.transform(&first?))?)
            }
            "blackbody" => {
                let kelvin =
                    element.required("temperature", |text| parse_number(text.trim_end_matches(['K', 'k']).trim()))?;
                let scale = element.optional("scale", parse_number)?.unwrap_or(1.0);
                Value::Color(scale * spectrum::emission(spectrum::blackbody(kelvin)))
            }
            "spectrum" if has("type") => Value::Node(self.plugin("texture", element)?),
            "spectrum" if has("filename") => {
                let path = self.loader.files.find(&element.required("filename", text)?, &element.place)?;
                let source = self.loader.files.text(&path)?;
                let fail = |message| element.place.error(format!("{}: {message}", path.display()));
                Value::Spectrum(Spectrum::Sampled(samples(&source.text).map_err(fail)?))
            }
            "spectrum" => element.required("value", |text| match text.contains(':') {
                true => Ok(Value::Spectrum(Spectrum::Sampled(samples(text)?))),
                false if let Ok(value) = parse_number(text) => Ok(Value::Spectrum(Spectrum::Uniform(value))),
                false => Ok(Value::Color(triple(text)?.into())),
            })?,
            tag => match PLUGINS.iter().find(|known| **known == tag) {
                Some(tag) => Value::Node(self.plugin(tag, element)?),
                None => {
                    return Err(element.place.error(unknown("element", tag, PLUGINS.into_iter().chain(OTHER_TAGS))));
                }
            },
        })
    }

    fn transform(&mut self, element: &Element) -> Result<Affine3A> {
        let mut steps = element.xml.children().filter(roxmltree::Node::is_element);
        steps.try_fold(Affine3A::IDENTITY, |so_far, xml| Ok(self.element(xml, &element.place.source)?.step()? * so_far))
    }

    fn plugin(&mut self, tag: &'static str, element: &Element) -> Result<usize> {
        let index = self.tree.nodes.len();
        if index > limits::OBJECTS {
            return Err(element.place.error(format!("the scene has more than {} objects", limits::OBJECTS)));
        }
        let mut node = Node::new(tag, element.required("type", text)?, element.place.clone());
        if let Some(id) = element.optional("id", text)? {
            if let Some(earlier) = self.ids.insert(id.clone(), index) {
                return Err(element
                    .place
                    .error(format!("the id `{id}` is already used at {}", self.tree.nodes[earlier].place)));
            }
            node.id = id;
        }
        self.tree.nodes.push(node);
        self.children(element, index)?;
        Ok(index)
    }
}
