//! A figure as text, bytes or a file.

use std::path::Path;

use super::Figure;
use crate::error::{PlotError, Result, unsuitable};
use crate::render;

impl Figure {
    /// The figure as an SVG element, which is also a whole SVG file.
    ///
    /// It has a `viewBox` and no ids, styles, scripts or links, so any number can stand in one HTML
    /// page. Dense marks are thinned to what shows. Text stays text, laid out for DejaVu Sans, which
    /// is wider than the fonts that a viewer might put in its place.
    ///
    /// # Errors
    ///
    /// If there are no panels or more than 400, the width leaves them no room, a size or a limit is
    /// not a sensible number, or the marks have over a million corners even when thinned.
    pub fn to_svg(&self) -> Result<String> {
        Ok(render::svg::write(&render::scene(self)?))
    }

    /// The figure as a PNG, with the default [settings](crate::Png).
    ///
    /// # Errors
    ///
    /// As for [`Png::encode`](crate::Png::encode).
    #[cfg(feature = "png")]
    pub fn to_png(&self) -> Result<Vec<u8>> {
        crate::Png::default().encode(self)
    }

    /// Writes an SVG or a PNG file, as the path's extension says.
    ///
    /// # Errors
    ///
    /// If the extension is neither, the figure cannot be drawn, or the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let bytes = match extension.to_str() {
            Some("svg") => self.to_svg()?.into_bytes(),
            #[cfg(feature = "png")]
            Some("png") => self.to_png()?,
            _ => {
                return Err(unsuitable(
                    format!("cannot save a figure as `{}`", path.display()),
                    "end the name in `.svg`, or in `.png` with the feature `png`",
                ));
            }
        };
        std::fs::write(path, bytes).map_err(|source| PlotError::Write { path: path.into(), source })
    }

    /// Shows the figure in an evcxr notebook, which calls this on the last value of a cell.
    pub fn evcxr_display(&self) {
        match self.to_svg() {
            Ok(svg) => println!("EVCXR_BEGIN_CONTENT image/svg+xml\n{svg}\nEVCXR_END_CONTENT"),
            Err(error) => eprintln!("error: {error}"),
        }
    }
}
