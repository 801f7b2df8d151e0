//! Proxies on loopback in front of a test cluster. They serve until the test process exits.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use super::*;

/// Calls `handle` with the lines of each request head, and returns `host:port`.
fn start_server(handle: impl Fn(&[String], BufReader<TcpStream>) -> io::Result<()> + Send + Sync + 'static) -> String {
    let (listener, handle) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(handle));
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let handle = handle.clone();
            thread::spawn(move || {
                let head: Vec<_> =
                    (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
                if head.is_empty() { Ok(()) } else { handle(&head, stream) }
            });
        }
    });
    address
}

/// Forwards requests as the administrator, and answers 429 where `is_throttled` holds for the path. Returns the URL.
pub fn start_reverse_proxy(cluster: &Cluster, is_throttled: impl Fn(&str) -> bool + Send + Sync + 'static) -> String {
    let api = Api::clone(cluster);
    let address = start_server(move |head, mut stream| {
        let [method, path, _] = head[0].split(' ').collect::<Vec<_>>().try_into().unwrap();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let body = serde_json::from_reader((&mut stream).take(length.unwrap_or(0))).unwrap_or_default();
        let result = if is_throttled(path) {
            Err(ApiError { code: 429, message: "too many requests".to_owned() })
        } else {
            api.send_request(method, path, &body)
        };
        let (code, body) = match result {
            Ok(response) => (200, response.object),
            Err(ApiError { code, message }) => (code, json!({"status": "Failure", "code": code, "message": message})),
        };
        stream
            .get_mut()
            .write_all(format!("HTTP/1.1 {code} \r\nRetry-After: 0\r\nConnection: close\r\n\r\n{body}").as_bytes())
    });
    format!("http://{address}")
}

/// Tunnels every CONNECT with the credentials `user:secret` to `cluster`, whatever host it names. Returns the URL.
pub fn start_tunnel_proxy(cluster: &Cluster) -> String {
    let target = cluster.url.trim_start_matches("https://").to_owned();
    let address = start_server(move |head, mut from_client| {
        let mut to_client = from_client.get_ref().try_clone()?;
        if !head.iter().any(|line| line.ends_with("Basic dXNlcjpzZWNyZXQ=")) {
            return to_client.write_all(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
        }
        let mut from_server = TcpStream::connect(&target)?;
        let mut to_server = from_server.try_clone()?;
        to_client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        thread::spawn(move || io::copy(&mut from_client, &mut to_server));
        io::copy(&mut from_server, &mut to_client).map(drop)
    });
    format!("http://user:secret@{address}")
}
