//! A web page in one file that works offline.

use std::path::Path;

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rayon::prelude::*;

use super::Table;
use super::draw::{Figure, Font, escape};

/// A page, built from the top down. Every method but [`Page::html`] escapes the text it is given.
#[derive(Clone)]
pub struct Page {
    title: String,
    body: String,
}

/// The width at which figures are laid out: two fit side by side, and one is still legible on a phone.
const FIGURE_WIDTH: f32 = 440.0;

impl Page {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), body: String::new() }
    }

    pub fn section(&mut self, heading: &str) -> &mut Self {
        self.html(&format!("<h2>{}</h2>", escape(heading)))
    }

    /// A paragraph, in which backticks mark code.
    pub fn text(&mut self, paragraph: &str) -> &mut Self {
        self.html(&format!("<p>{}</p>", with_code(paragraph)))
    }

    /// A paragraph that stands out: a claim, a verdict or a warning.
    pub fn note(&mut self, paragraph: &str) -> &mut Self {
        self.html(&format!("<p class=\"note\">{}</p>", escape(paragraph)))
    }

    /// A formula in Unicode, in which `_{…}` is a subscript and `^{…}` a superscript.
    pub fn formula(&mut self, formula: &str) -> &mut Self {
        self.html(&format!("<p class=\"formula\">{}</p>", with_scripts(&escape(formula))))
    }

    /// A command to copy.
    pub fn command(&mut self, command: &str) -> &mut Self {
        self.html(&format!("<pre><code>{}</code></pre>", escape(command)))
    }

    /// Plots or panels side by side, as many as the screen has room for, over one caption.
    pub fn figure(&mut self, figures: &[&dyn Figure], caption: &str) -> &mut Self {
        let width = if figures.len() == 3 { 0.75 * FIGURE_WIDTH } else { FIGURE_WIDTH };
        let drawings: String = figures.par_iter().map(|figure| figure.draw(width, &Font::default()).svg()).collect();
        self.html(&format!("<figure><div>{drawings}</div><figcaption>{}</figcaption></figure>", with_code(caption)))
    }

    pub fn table(&mut self, table: &Table) -> &mut Self {
        let row = |cells: &[String], tag: &str| {
            // Numbers stay on one line, and sentences wrap.
            let class = |cell: &str| if cell.chars().count() > 24 { " class=\"long\"" } else { "" };
            let cells: String =
                cells.iter().map(|cell| format!("<{tag}{}>{}</{tag}>", class(cell), escape(cell))).collect();
            format!("<tr>{cells}</tr>")
        };
        let rows: String = table.rows.iter().map(|cells| row(cells, "td")).collect();
        self.html(&format!("<div class=\"table\"><table>{}{rows}</table></div>", row(&table.header, "th")))
    }

    /// A row of links, each a label and the relative path of a file.
    pub fn links(&mut self, links: &[(impl AsRef<str>, impl AsRef<str>)]) -> &mut Self {
        let link = |label: &str, path: &str| format!("<a href=\"{}\">{}</a>", relative_url(path), escape(label));
        let links: String = links.iter().map(|(label, path)| link(label.as_ref(), path.as_ref())).collect();
        self.html(&format!("<nav>{links}</nav>"))
    }

    /// Markup as it is. Never give it a user's text that has not been through [`escape`].
    pub fn html(&mut self, markup: &str) -> &mut Self {
        self.body.extend([markup, "\n"]);
        self
    }

    pub fn to_html(&self) -> String {
        let (title, style, body) = (escape(&self.title), include_str!("page.css"), &self.body);
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{title}</title>\n<style>\n{style}</style>\n</head>\n\
             <body>\n<h1>{title}</h1>\n{body}</body>\n</html>\n"
        )
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        super::write_file(path, self.to_html())
    }
}

/// Escapes text, and sets what lies between two backticks as code.
fn with_code(text: &str) -> String {
    let (mut html, mut rest) = (String::new(), text);
    while let [before, code, after] = rest.splitn(3, '`').collect::<Vec<_>>()[..] {
        html += &format!("{}<code>{}</code>", escape(before), escape(code));
        rest = after;
    }
    html + &escape(rest)
}

fn with_scripts(formula: &str) -> String {
    let (mut html, mut closers) = (String::new(), Vec::new());
    let mut characters = formula.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '_' | '^' if characters.next_if_eq(&'{').is_some() => {
                let (opener, closer) = if character == '_' { ("<sub>", "</sub>") } else { ("<sup>", "</sup>") };
                html += opener;
                closers.push(closer);
            }
            '{' => {
                html.push('{');
                closers.push("}");
            }
            '}' => html += closers.pop().unwrap_or("}"),
            _ => html.push(character),
        }
    }
    html
}

/// Percent-encodes a path, so that it can name neither a scheme nor a query.
fn relative_url(path: &str) -> String {
    const SPECIAL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    utf8_percent_encode(path, SPECIAL).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::draw::Plot;

    #[test]
    fn text_stays_text_everywhere() {
        let text = "<script>\"";
        let mut page = Page::new(text);
        page.section(text).text(text).note(text).formula(text).command(text).table(&Table::new([text]));
        page.figure(&[&Plot::new(text).line(text, [(0.0, 1.0), (1.0, 2.0)])], text).links(&[(text, "javascript:\"")]);
        let html = page.to_html();
        assert!(!html.contains("<script") && html.contains("href=\"javascript%3A%22\""));
        assert_eq!(html.matches("&lt;script&gt;&quot;").count(), 12);
    }

    #[test]
    fn backticks_mark_code() {
        assert_eq!(with_code("run `a <b>` or `c"), "run <code>a &lt;b&gt;</code> or `c");
    }

    #[test]
    fn formulas_have_subscripts_and_superscripts() {
        assert_eq!(with_scripts("e^{x_{i}} {a} b_c"), "e<sup>x<sub>i</sub></sup> {a} b_c");
    }
}
