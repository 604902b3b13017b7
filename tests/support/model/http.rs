//! Just enough HTTP to control every byte of an answer.

use std::io::{self, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::Value;

use super::answer::{Answer, Delivery};

pub fn send_json(
    connection: &mut TcpStream,
    status: u16,
    headers: &[(String, String)],
    body: &Value,
) -> io::Result<()> {
    send_head(connection, status, "application/json", headers)?;
    send_chunk(connection, body.to_string().as_bytes())?;
    send_chunk(connection, b"")
}

pub fn stream(
    connection: &mut TcpStream,
    content_type: &str,
    mut frames: Vec<String>,
    error_frame: &str,
    answer: &Answer,
) -> io::Result<()> {
    send_head(connection, 200, content_type, &answer.headers)?;
    if !matches!(answer.delivery, Delivery::Normal | Delivery::ByteByByte) {
        frames.truncate(frames.len() / 2);
    }
    let chunk_bytes = if answer.delivery == Delivery::ByteByByte { 1 } else { usize::MAX };
    for chunk in frames.iter().flat_map(|frame| frame.as_bytes().chunks(chunk_bytes)) {
        send_chunk(connection, chunk)?;
    }
    match answer.delivery {
        Delivery::Normal | Delivery::ByteByByte | Delivery::EndEarly => {}
        Delivery::ErrorEvent => send_chunk(connection, error_frame.as_bytes())?,
        Delivery::Disconnect => return Ok(()),
        Delivery::Stall => return io::copy(connection, &mut io::sink()).map(drop),
        Delivery::KeepAlive => loop {
            send_chunk(connection, b"\n")?;
            std::thread::sleep(Duration::from_millis(50));
        },
    }
    send_chunk(connection, b"")
}

fn send_head(
    connection: &mut TcpStream,
    status: u16,
    content_type: &str,
    headers: &[(String, String)],
) -> io::Result<()> {
    connection.set_nodelay(true)?;
    let mut head = format!("HTTP/1.1 {status} Scripted\r\ncontent-type: {content_type}\r\n");
    for (name, value) in headers {
        head += &format!("{name}: {value}\r\n");
    }
    head += "transfer-encoding: chunked\r\nconnection: close\r\n\r\n";
    connection.write_all(head.as_bytes())
}

/// An empty chunk ends the body.
fn send_chunk(connection: &mut TcpStream, bytes: &[u8]) -> io::Result<()> {
    connection.write_all(&[format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat())
}
