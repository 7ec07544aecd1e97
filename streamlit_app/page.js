// Runs before Streamlit does. The token is not a cookie, which would also go to every other server on this machine.
const address = new URL(location.href);
const fromLink = linkHasToken ? address.searchParams.get("token") : null;
let kept = "";
try {
  if (fromLink) localStorage.setItem("token", fromLink);
  kept = localStorage.getItem("token") ?? "";
} catch {} // A browser that keeps nothing still has the link.
const token = encodeURIComponent(fromLink ?? kept);
address.searchParams.delete("token");
if (address.pathname === "/") address.pathname = "/today";
history.replaceState(null, "", address);

window.fetchWithToken = path => fetch(path, {headers: {Authorization: `Bearer ${token}`}});

async function explainRefusal() {
  const reply = await fetchWithToken("/_intrusive/stamp").catch(() => null);
  if (reply?.status !== 403) return;
  const notice = Object.assign(document.createElement("p"), {textContent: await reply.text(), role: "alert"});
  notice.style = "position: fixed; inset: 0; margin: 0; padding: 30vh 2rem; text-align: center;"
    + "font: 1.1rem sans-serif; background: #0d1017; color: #e8ebf2";
  document.body.replaceChildren(notice);
}

window.WebSocket = class extends WebSocket {
  constructor(url, protocols) {
    super(url, [...protocols, `token.${token}`]);
    this.addEventListener("close", explainRefusal);
  }
};

// Streamlit adds an entry to the history whenever it edits the address. It leaves a filtered list in two edits, so Back
// would lead to the list without its filters. Here a link adds one entry, and no other edit adds any.
let isFollowingLink = false;
addEventListener("click", event => { isFollowingLink ||= Boolean(event.target.closest("a[href]")); }, true);
const push = history.pushState.bind(history), replace = history.replaceState.bind(history);
history.pushState = (...given) => {
  (isFollowingLink ? push : replace)(...given);
  isFollowingLink = false;
};
// On Back, Streamlit would drop each filter that the page being left has too, such as the search.
addEventListener("popstate", event => {
  if ([...new URLSearchParams(location.search).keys()].every(name => name === "id")) return;
  event.stopImmediatePropagation();
  location.reload();
});

// Streamlit keeps the scroll position between two records of one kind.
const record = () => `${location.pathname}?${new URLSearchParams(location.search).get("id")}`;
for (const name of ["pushState", "replaceState"]) {
  const change = history[name].bind(history);
  history[name] = (...given) => {
    const before = record();
    change(...given);
    if (record() !== before) document.querySelector("[data-testid=stMain]")?.scrollTo(0, 0);
  };
}
