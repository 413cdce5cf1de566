// Keeps a gate's page current. Without it, the page reloads itself twice a minute.

const EVERY_MS = 2000;
const PATIENCE_MS = 10000;

let updatedAt = Date.now();

function showWhetherCurrent() {
  // A page that cannot update must not go on looking open.
  const isStale = Date.now() - updatedAt > PATIENCE_MS;
  document.getElementById("offline").hidden = !isStale;
  document.getElementById("decision").classList.toggle("stale", isStale);
}

function replace(region, fresh) {
  const controls = () => [...region.querySelectorAll("a, button")];
  const focused = controls().find((each) => each === document.activeElement);
  region.replaceChildren(...fresh.childNodes);
  // Only the same control gets the focus back: a key press must not land on another action.
  controls().find((each) => each.outerHTML === focused?.outerHTML)?.focus({ preventScroll: true });
}

async function update() {
  const response = await fetch(location.pathname, {
    redirect: "error",
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok || !page.getElementById("decision")) return;
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh.innerHTML !== region.innerHTML) replace(region, fresh);
  }
  if (document.title !== page.title) {
    document.title = page.title;
    document.getElementById("announcer").textContent = page.title;
    document.querySelectorAll("main > [role=status]").forEach((outdated) => outdated.remove());
  }
  updatedAt = Date.now();
}

async function keepUpdating() {
  if (!document.hidden) {
    await update().catch(() => {});
    showWhetherCurrent();
  }
  setTimeout(keepUpdating, EVERY_MS);
}

document.addEventListener("visibilitychange", async () => {
  if (document.hidden) return;
  showWhetherCurrent();
  await update().catch(() => {});
  showWhetherCurrent();
});
setTimeout(keepUpdating, EVERY_MS);
