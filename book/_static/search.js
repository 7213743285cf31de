// Search by section. The build defines SECTIONS; Sphinx defines Stemmer, stopwords and Search.
const stemmer = new Stemmer();
const WORD = /[\p{L}\p{N}]+/gu;
const FORMULA = /(\\\(.*?\\\))/s;
const MAX_RESULTS = 30;

const stemCache = new Map();
const stemWord = word => stemCache.get(word) ?? stemCache.set(word, stemmer.stemWord(word)).get(word);

// The stems of the words in `text`, without accents, possessives, TeX commands or stop words
function extractStems(text) {
  const normalized = text.toLowerCase().normalize("NFKD").replace(/\p{M}|['’]s\b|\\[a-z]+/gu, "");
  return (normalized.match(WORD) ?? []).filter(word => !stopwords.includes(word)).map(stemWord);
}

// The frequency of each of `queryStems` in `text`. A prefix match has weight 0.2.
function countMatches(queryStems, text) {
  const words = extractStems(text);
  const getWeight = (stem, word) => (word === stem ? 1 : stem.length > 2 && word.startsWith(stem) ? 0.2 : 0);
  return queryStems.map(stem => words.reduce((sum, word) => sum + getWeight(stem, word), 0));
}

// Glossary terms rank first, then titles, by the fraction of the name that the query covers; then body text
function scoreEntry(queryStems, { names, prose, code, isTerm }) {
  const matchingNames = names.filter(name => countMatches(queryStems, name).every(Boolean));
  const nameCoverage = Math.max(0, ...matchingNames.map(name => queryStems.length / extractStems(name).length));
  if (isTerm) return 100 * nameCoverage ** 2;
  const proseCounts = countMatches(queryStems, [...names, ...prose].join(" "));
  const codeCounts = countMatches(queryStems, code);
  return 20 * nameCoverage + Math.log1p(Math.min(...proseCounts.map((count, i) => count + codeCounts[i] / 4)));
}

// The sentence in `prose` that matches the most of `queryStems`, and the next sentence
function selectExcerpt(queryStems, prose) {
  const excerpts = prose.flatMap(paragraph =>
    paragraph.split(/(?<=[.?!])\s+(?=[A-Z])/).map((sentence, i, sentences) => ({
      text: sentences.slice(i, i + 2).join(" "),
      matchCount: countMatches(queryStems, sentence).filter(Boolean).length,
    })),
  );
  return excerpts.sort((a, b) => b.matchCount - a.matchCount)[0]?.text ?? "";
}

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function highlightMatches(queryStems, text) {
  const highlightWord = word => (countMatches(queryStems, word).some(Boolean) ? createElement("mark", {}, word) : word);
  return text.split(FORMULA).flatMap((part, i) => (i % 2 ? part : part.split(/([\p{L}\p{N}]+)/u).map(highlightWord)));
}

Search.performSearch = query => {
  const queryStems = extractStems(query);
  const scored = queryStems.length ? SECTIONS.map(entry => ({ ...entry, score: scoreEntry(queryStems, entry) })) : [];
  const ranked = scored.filter(entry => entry.score > 0).sort((a, b) => b.score - a.score);
  const results = ranked.filter((entry, i) => ranked.findIndex(other => other.url === entry.url) === i);
  const items = results.slice(0, MAX_RESULTS).map(({ url, title, prose, isTerm }) => {
    const excerpt = isTerm ? prose[0] : selectExcerpt(queryStems, prose);
    const context = createElement("p", { className: "context" }, ...highlightMatches(queryStems, excerpt));
    return createElement("li", {}, createElement("a", { href: url }, title), context);
  });
  const limitNote = results.length > items.length ? ` These are the best ${items.length}.` : "";
  document.getElementById("search-results").append(
    createElement("p", { className: "search-summary", role: "status" }, `Sections found: ${results.length}.${limitNote}`),
    createElement("ul", { className: "search" }, ...items),
  );
  MathJax.startup.promise.then(() => MathJax.typesetPromise());
};
