// The key in the link's fragment goes into the form, and leaves the address bar and the history.
function signIn() {
  const key = location.hash.slice(1);
  if (key) {
    history.replaceState(null, "", location.pathname + location.search);
    const form = document.getElementById("signin");
    form.elements.key.value = key;
    form.submit();
  }
}
addEventListener("hashchange", signIn);
signIn();
