use wiremock::{Mock, MockServer, Request, Respond, ResponseTemplate, matchers::any};

use super::{FORGE_TOKEN, World};

/// Passes a request on to the stand-in forge, and then answers as that did, or with `instead`.
pub struct Forward {
    url: String,
    instead: Option<ResponseTemplate>,
}

impl Respond for Forward {
    fn respond(&self, request: &Request) -> ResponseTemplate {
        let send = || {
            let url = format!("{}{}", self.url, &request.url[url::Position::BeforePath..]);
            let client = reqwest::blocking::Client::builder()
                .no_proxy()
                .tls_certs_only([])
                .build()
                .unwrap();
            let answer = client
                .request(request.method.clone(), url)
                .bearer_auth(FORGE_TOKEN)
                .body(request.body.clone())
                .send()
                .unwrap();
            ResponseTemplate::new(answer.status().as_u16())
                .set_body_raw(answer.bytes().unwrap(), "application/json")
        };
        let answer = std::thread::scope(|scope| scope.spawn(send).join().unwrap());
        self.instead.clone().unwrap_or(answer)
    }
}

impl World {
    /// Puts wiremock in front of the forge's API. Whatever no other mock takes is passed on.
    pub async fn github(&mut self) -> MockServer {
        let server = MockServer::builder().start().await;
        Mock::given(any())
            .respond_with(Forward {
                url: self.standins.url.clone(),
                instead: None,
            })
            .with_priority(u8::MAX)
            .mount(&server)
            .await;
        self.set("GITHUB_API_URL", &format!("{}/api/v3", server.uri()));
        server
    }

    pub fn act_and_answer(&self, instead: ResponseTemplate) -> Forward {
        Forward {
            url: self.standins.url.clone(),
            instead: Some(instead),
        }
    }
}
