// A list of topics, and the words and documents of the one that the address names.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const topics = data.topics.map((topic, number) => ({
  ...topic,
  number,
  words: topic.words.map(([text, probability, share]) => ({ text, probability, share })),
}));
const maxListed = 1000;

const percent = (share) => `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
const chosenTopic = () => topics[Number(location.hash.slice(1) || NaN)] ?? listedTopics()[0] ?? topics[0];

// Words and documents come from users, so text never goes in as HTML.
function addElement(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function addLink(parent, topic, text) {
  const link = addElement(parent, "a", text);
  link.href = `#${topic.number}`;
  return link;
}

function rankedWords(topic, count) {
  const rarity = 1 - byId("relevance").valueAsNumber;
  const relevance = (word) => Math.log(word.probability) - rarity * Math.log(word.share);
  return [...topic.words].sort((a, b) => relevance(b) - relevance(a)).slice(0, count);
}

function labelOf(topic, count) {
  const words = rankedWords(topic, count).map((word) => word.text);
  return words.join(", ") || "no words";
}

function listedTopics() {
  const wanted = byId("find").value.trim().toLowerCase();
  const order = byId("order").value;
  return topics
    .filter((topic) => !wanted || topic.words.some((word) => word.text.toLowerCase().includes(wanted)))
    .sort((a, b) => (order === "number" ? 0 : b[order] - a[order]));
}

function showList() {
  const list = byId("topics");
  const listed = listedTopics();
  list.replaceChildren();
  for (const topic of listed.slice(0, maxListed))
    addElement(addLink(list, topic, labelOf(topic, 5)), "small", `Topic ${topic.number}, ${percent(topic.share)}`);
  if (listed.length === 0) addElement(list, "p", "No topic has that among its top words.");
  if (listed.length > maxListed) addElement(list, "p", `${listed.length - maxListed} more; find a word to see them.`);
}

function showWords(topic) {
  const box = byId("words");
  const words = rankedWords(topic, data.shownWords);
  const widest = Math.max(...words.map((word) => word.share));
  box.replaceChildren();
  for (const word of words) {
    const button = addElement(box, "button", word.text);
    button.title = "Find the topics that have this word";
    button.onclick = () => {
      byId("find").value = word.text;
      showAll();
    };
    const all = addElement(box, "div");
    const own = addElement(all, "div");
    const inTopic = Math.min(1, (word.probability * topic.share) / word.share);
    all.className = "all";
    all.style.width = `${(100 * word.share) / widest}%`;
    all.title = `${percent(word.probability)} of the topic, which has ${percent(inTopic)} of the word`;
    own.className = "own";
    own.style.width = `${100 * inTopic}%`;
  }
}

function showDocuments(topic) {
  const box = byId("documents");
  box.replaceChildren();
  if (topic.documents.length === 0)
    addElement(box, "p", data.hasDocuments ? "No document has this topic." : "This page was made without a corpus.");
  for (const { number, name, excerpt, share, topics: shares } of topic.documents) {
    const article = addElement(box, "article");
    addElement(addElement(article, "h3", name || `Document ${number}`), "small", ` ${percent(share)}`);
    addElement(article, "p", excerpt).dir = "auto";
    for (const [other, itsShare] of shares) {
      if (other !== topic.number) addLink(article, topics[other], `${percent(itsShare)} ${labelOf(topics[other], 3)}`);
    }
  }
}

function showTopic() {
  const topic = chosenTopic();
  const coherence = topic.coherence === null ? "" : `, coherence ${topic.coherence.toFixed(2)}`;
  byId("heading").textContent = `Topic ${topic.number}: ${labelOf(topic, 3)}`;
  byId("figures").textContent = `${percent(topic.share)} of the tokens${coherence}`;
  showWords(topic);
  showDocuments(topic);
  for (const link of byId("topics").querySelectorAll("a"))
    link.ariaCurrent = link.hash === `#${topic.number}` ? "true" : null;
}

function showAll() {
  showList();
  showTopic();
}

document.title = data.title;
byId("title").textContent = data.title;
byId("size").textContent = `${topics.length} topics of ${data.words.toLocaleString("en")} words`;
byId("relevance").value = data.relevance;
for (const id of ["find", "order", "relevance"]) byId(id).oninput = showAll;
addEventListener("hashchange", showTopic);
showAll();
