//! Pictures: what they are, and smaller copies of them.

use std::io::Cursor;

use anyhow::{Context, Result, bail};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};

/// An encoded PNG, JPEG, GIF or WebP image.
pub struct Image {
    /// The file's contents.
    pub bytes: Vec<u8>,
    /// The width in pixels.
    pub width: u32,
    /// The height in pixels.
    pub height: u32,
    format: ImageFormat,
}

impl Image {
    /// Finds an image's format and size, reading only its header.
    pub fn new(bytes: Vec<u8>) -> Result<Self> {
        let format = image::guess_format(&bytes).ok().filter(ImageFormat::reading_enabled);
        let format = format.context("it is not PNG, JPEG, GIF or WebP")?;
        let (width, height) =
            ImageReader::with_format(Cursor::new(&bytes), format).into_dimensions()?;
        Ok(Self { bytes, width, height, format })
    }

    /// The MIME type of its format.
    pub fn mime_type(&self) -> &'static str {
        self.format.to_mime_type()
    }

    /// A copy of the same shape within these bounds. An animation keeps its first frame.
    pub fn shrunk(&self, max_width: u32, max_height: u32, max_bytes: usize) -> Result<Self> {
        let picture = self.decode()?;
        let mut width = max_width.min(picture.width());
        let mut height = max_height.min(picture.height());
        loop {
            let small = picture.thumbnail(width, height);
            // PNG keeps text sharp, so JPEG is only for what is one already or does not fit.
            for format in [ImageFormat::Png, ImageFormat::Jpeg] {
                let plain = match format {
                    ImageFormat::Png if self.format == ImageFormat::Jpeg => continue,
                    ImageFormat::Png if small.has_alpha() => DynamicImage::from(small.to_rgba8()),
                    _ => DynamicImage::from(small.to_rgb8()),
                };
                let mut bytes = Vec::new();
                plain.write_to(Cursor::new(&mut bytes), format)?;
                if bytes.len() <= max_bytes {
                    return Ok(Self {
                        bytes,
                        width: small.width(),
                        height: small.height(),
                        format,
                    });
                }
            }
            if small.width().max(small.height()) <= 1 {
                bail!("no copy of it fits in {max_bytes} bytes");
            }
            (width, height) = ((small.width() * 2 / 3).max(1), (small.height() * 2 / 3).max(1));
        }
    }

    /// Decodes it and turns it upright, since a copy loses the tag that says how the camera was
    /// held.
    fn decode(&self) -> Result<DynamicImage> {
        let reader = ImageReader::with_format(Cursor::new(&self.bytes), self.format);
        let mut decoder = reader.into_decoder()?;
        // A small file can claim any number of pixels.
        image::Limits::default().reserve(decoder.total_bytes())?;
        let orientation = decoder.orientation()?;
        let mut picture = DynamicImage::from_decoder(decoder)?;
        picture.apply_orientation(orientation);
        Ok(picture)
    }
}
