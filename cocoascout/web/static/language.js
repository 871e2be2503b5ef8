// The language buttons. It imports nothing, so that it works before the access code is given.
for (const button of document.querySelectorAll(".languages button")) {
  button.onclick = () => {
    document.cookie = `cocoascout_language=${button.lang}; path=/; max-age=31536000; samesite=lax`;
    location.reload();
  };
}
