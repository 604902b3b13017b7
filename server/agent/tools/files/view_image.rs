//! The `view_image` tool, which describes an image, and gives a client a copy that fits its limits.

use anyhow::{Result, ensure};
use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::task::spawn_blocking;

use super::paths;
use crate::dispatch::{Tool, ToolContext, ToolOutput};
use crate::tools::files::picture::Image;
use base::path::RepoPath;
use base::policy::Access;
use base::tool_error::{ErrorCode, ToolError};

/// The arguments of a call to `view_image`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ViewImage {
    /// A PNG, JPEG, GIF or WebP file.
    path: String,
    /// Of the image that is returned; 5242880 by default.
    #[schemars(range(min = 1_024, max = 10_485_760))]
    max_bytes: Option<usize>,
    /// 2000 by default.
    #[schemars(range(min = 1, max = 10_000))]
    max_width: Option<u32>,
    /// 2000 by default.
    #[schemars(range(min = 1, max = 10_000))]
    max_height: Option<u32>,
    /// Shrink an image that passes a limit; true by default.
    auto_resize: Option<bool>,
    /// `mcp_image`, the default, adds image content to the result.
    output: Option<Form>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Form {
    McpImage,
    DataUrl,
}

const LARGEST_FILE: usize = 64 << 20;

/// The image that is returned, and the file that it was made from. Its bytes are sent apart.
#[derive(Serialize)]
struct ViewImageResult<'a> {
    #[serde(flatten)]
    returned: ImageInfo,
    path: &'a RepoPath,
    resized: bool,
    original: ImageInfo,
    /// Always empty.
    warnings: Vec<String>,
}

/// An image's format and size.
#[derive(Serialize)]
struct ImageInfo {
    mime_type: &'static str,
    bytes: usize,
    width: u32,
    height: u32,
}

#[async_trait]
impl Tool for ViewImage {
    const NAME: &'static str = "view_image";
    const DESCRIPTION: &'static str =
        "Gives an image's format and size, and to a client the image.";
    const FOR_CLIENTS: &'static [&'static str] =
        &["max_bytes", "max_width", "max_height", "auto_resize", "output"];

    async fn needs(&self, context: &ToolContext) -> Result<Vec<Access>> {
        paths::reading(context, [&self.path])
    }

    async fn run(self, context: &ToolContext) -> Result<ToolOutput> {
        let path = paths::locate(context, &self.path).await?;
        let blob = context.snapshot.bytes_on_disk(&path, LARGEST_FILE).await?;
        let blob = blob.ok_or_else(|| paths::missing(&path, "try list_files"))?;
        ensure!(blob.size <= LARGEST_FILE as u64, too_large(&path, LARGEST_FILE));
        spawn_blocking(move || self.show(&path, blob.bytes)).await?
    }
}

impl ViewImage {
    fn show(&self, path: &RepoPath, bytes: Vec<u8>) -> Result<ToolOutput> {
        let unreadable = |error: anyhow::Error| {
            ToolError::new(
                ErrorCode::BinaryFile,
                format!("cannot read the image {path}: {error:#}"),
            )
        };
        let mut image = Image::new(bytes).map_err(unreadable)?;
        let original = describe(&image);
        let text =
            format!("{path}: {}, {} by {} pixels", image.mime_type(), image.width, image.height);
        let width = self.max_width.unwrap_or(2_000);
        let height = self.max_height.unwrap_or(2_000);
        let max_bytes = self.max_bytes.unwrap_or(5 << 20);
        let fits = image.width <= width && image.height <= height && image.bytes.len() <= max_bytes;
        let resized = !fits && self.auto_resize.unwrap_or(true);
        if resized {
            image = image.shrunk(width, height, max_bytes).map_err(unreadable)?;
        }
        ensure!(image.bytes.len() <= max_bytes, too_large(path, max_bytes));

        let result = ViewImageResult {
            returned: describe(&image),
            path,
            resized,
            original,
            warnings: Vec::new(),
        };
        let base64 = BASE64_STANDARD.encode(&image.bytes);
        let data_url = format!("data:{};base64,{base64}", image.mime_type());
        let encoded =
            [("base64".to_owned(), json!(base64)), ("data_url".to_owned(), json!(data_url))];
        let image = (self.output != Some(Form::DataUrl)).then(|| (image.mime_type(), base64));
        Ok(ToolOutput {
            image,
            encoded: encoded.into_iter().collect(),
            ..ToolOutput::new(text, json!(result))
        })
    }
}

fn describe(image: &Image) -> ImageInfo {
    ImageInfo {
        mime_type: image.mime_type(),
        bytes: image.bytes.len(),
        width: image.width,
        height: image.height,
    }
}

fn too_large(path: &RepoPath, limit: usize) -> ToolError {
    ToolError::new(ErrorCode::OutputTooLarge, format!("{path} has more than {limit} bytes"))
}
