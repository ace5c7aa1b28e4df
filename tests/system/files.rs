//! Files as repositories really hold them, read when planning and edited in a run.

use crate::{
    harness::*,
    planning::{plan, start},
};

const ODD_FILES: &str = r#"
printf 'first\r\nneedle crlf\r\nlast' > crlf.txt
printf '\xef\xbb\xbfneedle bom\n' > bom.txt
printf 'caf\xe9 needle\nna\xefve\n' > latin1.txt
printf 'needle wide é\r\nmore\r\n' | iconv -t UTF-16LE | cat <(printf '\xff\xfe') - > utf16.txt
mkdir '.déjà vu'; echo 'needle path' > '.déjà vu/a b.txt'
printf 'needle\0binary' > image.bin
printf 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n' > video.mp4
ln -s /etc/passwd link; ln -s /etc outside
printf '* text=auto eol=lf\ncrlf.txt -text\nutf16.txt -text\n' > .gitattributes; echo '*.log' > .gitignore
mkdir vendored; git update-index --add --cacheinfo 160000,1111111111111111111111111111111111111111,vendored
"#;

#[tokio::test]
async fn read_grep_and_quotes_work_on_the_text_and_name_what_is_not_text() {
    let (world, app) = World::up().await;
    world.push_from_shell(ODD_FILES);
    let chat = app.api.chat().await;
    let standins = &world.standins;
    chat.tool(standins, "start_planning", start(REPO), false)
        .await;

    let paths = [
        "crlf.txt",
        "bom.txt",
        "latin1.txt",
        "utf16.txt",
        ".déjà vu/a b.txt",
        "image.bin",
        "video.mp4",
        "link",
        "vendored",
        "outside/passwd",
        "../x",
    ];
    let read = chat
        .results(
            standins,
            "Read",
            calls(paths.map(|path| ("Read", json!({ "file_path": path })))),
        )
        .await;
    let texts = [
        "1\tfirst\n2\tneedle crlf\n3\tlast\n",
        "1\tneedle bom\n",
        "1\tcafé needle\n2\tnaïve\n",
        "1\tneedle wide é\n2\tmore\n",
        "1\tneedle path\n",
    ];
    assert_eq!(each(&read[..5], "output"), json!(texts));
    for (result, name) in read[5..].iter().zip([
        "binary file",
        "LFS pointer",
        "link to `/etc/passwd`",
        "submodule",
        "link to `/etc`",
        "outside the repository",
    ]) {
        result["output"].holds(name);
    }
    let found = ".déjà vu/a b.txt:1:needle path\nbom.txt:1:needle bom\ncrlf.txt:2:needle crlf\nlatin1.txt:1:café needle\nutf16.txt:1:needle wide é\n\
        [skipped: 0 files over 10 MB, 5 not text]";
    assert_eq!(
        chat.tool(
            standins,
            "Grep",
            json!({ "pattern": "NEEDLE", "ignore_case": true }),
            false
        )
        .await,
        found
    );
    let around = json!({ "pattern": "crlf$", "glob": "*.txt", "context": 1 });
    assert_eq!(
        chat.tool(standins, "Grep", around, false).await,
        "crlf.txt-1-first\ncrlf.txt:2:needle crlf\ncrlf.txt-3-last\n"
    );
    assert_eq!(
        chat.tool(
            standins,
            "Glob",
            json!({ "pattern": "*.txt", "path": ".déjà vu" }),
            false
        )
        .await,
        ".déjà vu/a b.txt\n"
    );
    chat.tool(standins, "Grep", json!({ "pattern": "(" }), true)
        .await
        .holds("not valid");

    let quotes = [
        ("crlf.txt", "first\nneedle crlf"),
        ("bom.txt", "needle bom"),
        ("latin1.txt", "café"),
        ("utf16.txt", "wide é"),
        (paths[4], "path"),
    ];
    let evidence =
        json!(quotes.map(|(path, quote)| json!({ "path": path, "line": 1, "quote": quote })));
    chat.tool(standins, "propose_plan", plan(json!([]), evidence), false)
        .await;
    chat.events_of("plan_proposed").await[0]["plan"]["steps"][0]["evidence"][4]["url"]
        .holds("/.d%C3%A9j%C3%A0%20vu/a%20b.txt#L1");
}

#[tokio::test]
async fn huge_lines_and_floods_of_matches_are_cut_and_skipped_files_counted() {
    let (world, app) = World::up().await;
    world.push_from_shell(
        "(yes é | head -n 2000000 | tr -d '\\n'; echo needle) > line.txt; seq -f 'match %g' 100000 > many.txt
         (yes filler | head -c 9500000; echo; echo needle) > nine.txt; (echo needle; yes filler | head -c 11000000) > eleven.txt",
    );
    let chat = app.api.chat().await;
    let standins = &world.standins;
    chat.tool(standins, "start_planning", start(REPO), false)
        .await;
    let reads = [
        json!({ "file_path": "line.txt" }),
        json!({ "file_path": "many.txt", "offset": 99_000, "limit": 2 }),
        json!({ "file_path": "eleven.txt" }),
    ];
    let [line, window, large] = reads.map(|input| ("Read", input));
    let results = chat
        .results(
            standins,
            "Look",
            calls([
                line,
                window,
                large,
                ("Grep", json!({ "pattern": "match" })),
                ("Grep", json!({ "pattern": "needle" })),
            ]),
        )
        .await;

    assert!(
        results
            .iter()
            .all(|result| result["output"].text().len() < 50 * 1024)
    );
    results[0]["output"].holds("é… [cut: ");
    assert_eq!(
        results[1]["output"],
        "99000\tmatch 99000\n99001\tmatch 99001\n[cut: lines 99000 to 99001 of 100000. Go on with offset 99002.]"
    );
    results[2]["output"].holds("the limit for reading");
    results[3]["output"]
        .holds("many.txt:1:match 1\n")
        .holds("[cut: there are more matches");
    results[4]["output"]
        .holds("ééneedle")
        .holds("nine.txt:")
        .holds("1 file over 10 MB");
}

#[tokio::test]
async fn an_edit_changes_no_other_byte_and_everything_else_reaches_the_pull_request_intact() {
    let (world, app) = World::up().await;
    world.push_from_shell(ODD_FILES);
    let edit = |path| {
        (
            "Edit",
            json!({ "file_path": path, "old_string": "needle", "new_string": "pin\né" }),
        )
    };
    let script = r"printf '\0\1\377' > new.bin; chmod +x greet.sh; rm AGENTS.md; echo noise > build.log; ln -s greet.sh alias; printf 'a\0b\377'";
    let work = [
        edit("crlf.txt"),
        edit("bom.txt"),
        edit("latin1.txt"),
        edit("utf16.txt"),
        ("Bash", json!({ "command": script })),
    ];
    let write = |path| ("Write", json!({ "file_path": path, "content": "x" }));
    world
        .standins
        .script(
            "runner",
            [
                calls(work),
                calls([
                    edit("image.bin"),
                    write("link"),
                    write("outside/x"),
                    write(".git/config"),
                ]),
                say("Done."),
            ],
        )
        .await;
    let task = app.api.started().await;
    task.becomes("under_review").await;

    assert_eq!(
        each(&world.standins.runner_results().await, "is_error"),
        json!([false, false, false, false, false, true, true, true, true])
    );
    let branch = task.branch().await;
    let changes = "D\tAGENTS.md\nA\talias\nM\tbom.txt\nM\tcrlf.txt\nM\tgreet.sh\nM\tlatin1.txt\nA\tnew.bin\nM\tutf16.txt\n";
    assert_eq!(
        world.git(REPO, &["diff", "--name-status", "main", &branch]),
        changes
    );
    json!(world.git(REPO, &["diff", "--summary", "main", &branch]))
        .holds("100644 => 100755 greet.sh")
        .holds("create mode 120000 alias");
    let wide: Vec<_> = "\u{FEFF}pin\r\né wide é\r\nmore\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let expected: [(&str, &[u8]); 5] = [
        ("crlf.txt", "first\r\npin\r\né crlf\r\nlast".as_bytes()),
        ("bom.txt", "\u{FEFF}pin\né bom\n".as_bytes()),
        ("latin1.txt", b"caf\xe9 pin\n\xe9\nna\xefve\n"),
        ("utf16.txt", &wide),
        ("new.bin", b"\0\x01\xff"),
    ];
    for (path, bytes) in expected {
        std::fs::write(world.path("expected"), bytes).unwrap();
        let id = world.git(
            REPO,
            &[
                "hash-object",
                "--no-filters",
                world.path("expected").to_str().unwrap(),
            ],
        );
        assert_eq!(
            world.git(REPO, &["rev-parse", &format!("{branch}:{path}")]),
            id,
            "{path}"
        );
    }
}
