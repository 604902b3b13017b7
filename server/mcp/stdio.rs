//! Messages over stdin and stdout. Lines are measured before rmcp gets them, because its own bound
//! names no cause and leaves some requests unanswered.

use std::io;
use std::sync::Arc;

use anyhow::Result;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{RoleServer, ServiceExt};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream, Stdout};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::message_buffer::{MessageBuffer, OversizedMessage};
use super::server::McpServer;

const PART_BYTES: usize = 1 << 20;

/// An error for the client, and what to drop once it has been written.
type Outgoing = (ServerJsonRpcMessage, oneshot::Sender<()>);

/// rmcp's line transport, which also writes our errors for oversized messages.
struct LimitedTransport {
    lines: AsyncRwTransport<RoleServer, DuplexStream, Stdout>,
    refusals: mpsc::Receiver<Outgoing>,
    has_received: bool,
    handshake_guard: Option<DropGuard>,
}

/// Serves until stdin ends. `handshake_done` is cancelled when the first message has been dealt
/// with, or none will come.
pub async fn serve(
    server: Arc<McpServer>,
    message_bytes: usize,
    handshake_done: CancellationToken,
) -> Result<()> {
    let (mut admitted, input) = tokio::io::duplex(PART_BYTES);
    let (refuse, refusals) = mpsc::channel(1);
    let handshake_guard = Some(handshake_done.clone().drop_guard());
    let own = Arc::clone(&server);
    tokio::spawn(async move {
        drop(forward_lines(message_bytes, &mut admitted, refuse).await);
        // Once the input ends, calls get only a few seconds, which building the tools could use up.
        handshake_done.cancel();
        own.dispatcher.wait().await;
    });
    let lines =
        AsyncRwTransport::new_server(input, tokio::io::stdout()).with_max_line_length(usize::MAX);
    let transport = LimitedTransport { lines, refusals, has_received: false, handshake_guard };
    match Box::pin(server.serve(transport)).await {
        Ok(running) => Ok(running.waiting().await.map(drop)?),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Passes on or refuses each line of stdin, until that ends.
async fn forward_lines(
    limit: usize,
    admitted: &mut DuplexStream,
    refuse: mpsc::Sender<Outgoing>,
) -> Result<()> {
    let mut stdin = BufReader::with_capacity(1 << 16, tokio::io::stdin());
    while !stdin.fill_buf().await?.is_empty() {
        let mut line = MessageBuffer::new(limit);
        let mut is_whole = false;
        while !is_whole {
            let mut part = Vec::new();
            (&mut stdin).take(PART_BYTES as u64).read_until(b'\n', &mut part).await?;
            is_whole = part.last().is_none_or(|last| *last == b'\n');
            line.push(&part);
        }
        match line.finish() {
            Ok(line) => admitted.write_all(&line).await?,
            Err(OversizedMessage { response, is_for_us: true }) => {
                admitted.write_all(format!("{response}\n").as_bytes()).await?;
            }
            Err(OversizedMessage { response, is_for_us: false }) => {
                let Ok(response) = serde_json::from_value(response) else { continue };
                // The end of stdin ends the server, so it must not be seen before this is out.
                let (writing, written) = oneshot::channel();
                refuse.send((response, writing)).await?;
                _ = written.await;
            }
        }
    }
    Ok(())
}

impl Transport<RoleServer> for LimitedTransport {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.lines.send(message)
    }

    /// rmcp drops this future whenever it has other work, so a refusal is written by a task.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.handshake_guard.take_if(|_| self.has_received);
        loop {
            tokio::select! {
                message = self.lines.receive() => {
                    self.has_received = true;
                    return message;
                }
                Some((response, writing)) = self.refusals.recv() => {
                    let sending = self.lines.send(response);
                    tokio::spawn(async move { drop((sending.await, writing)) });
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.lines.close().await
    }
}
