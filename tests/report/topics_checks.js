// Appended to a page by topics_test.sh. It uses the page as a person does, and writes its verdict.

const failures = [];
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);

function check(what, holds) {
  if (!holds) failures.push(what);
}

function enter(id, value) {
  const control = document.getElementById(id);
  control.value = value;
  control.dispatchEvent(new Event("input"));
}

// The browser would send the event only after this script has ended.
function follow(link) {
  link.click();
  dispatchEvent(new HashChangeEvent("hashchange"));
}

check("both topics are listed", all("nav a").length === 2);
enter("find", "WAGES");
check("a word finds its topic", all("nav a").length === 1);
follow(all("nav a")[0]);
enter("relevance", 1);
check("the likeliest word comes first", texts("#words button")[0] === "said");
enter("relevance", 0.3);
check("a distinctive word comes first", texts("#words button")[0] === "tax");
check("bars have a length", all("#words .own")[0].offsetWidth > 20);

check("markup is a word", texts("#words button").some((word) => word.includes("<script>globalThis")));
check("markup is in an excerpt", texts("article p")[0].endsWith("<img src=x>"));
check("markup is in a name", texts("article h3")[0].startsWith("<b>"));
check("markup is in the title", texts("h1")[0] === "<i>.lda");
check("no markup took effect", globalThis.ran === undefined && all("img, b, i").length === 0);

enter("find", "");
follow(all("article a").at(-1));
check("a document leads to its other topic", texts("#words button")[0] === "cat");
check("that topic is marked", texts("[aria-current]").join().startsWith("cat"));
all("#words button")[0].click();
check("a word can be looked up", all("nav a").length === 1);
enter("find", "zebra");
check("a word of no topic says so", texts("nav p").length === 1);

document.documentElement.textContent = `verdict: ${failures.join("; ") || "all hold"}`;
