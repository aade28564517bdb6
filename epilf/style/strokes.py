import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from epilf.geometry.resample import resize, scaled

def borrowed_detail(image, style, P=8):
    """P: patch side at half size."""
    half = resize(image, scaled(image.shape, .5)); sh = resize(style, scaled(style.shape, .5))
    style = resize(style, (sh.shape[0]*2, sh.shape[1]*2))
    fine = style - resize(sh, style.shape[:2])
    S = P // 2
    pad = cv2.copyMakeBorder(half, S, P, S, P, cv2.BORDER_REFLECT)
    def rows(a, s):
        w = sliding_window_view(a, (P, P), (0, 1))[::s, ::s]
        v = w - .7 * w.mean((3, 4), keepdims=True)
        return v.reshape(-1, 3 * P * P), w.shape[:2]
    st = max(1, round(np.sqrt(sh.size / 3 / 12000)))
    q, (R, C) = rows(pad, S); k, (r, c) = rows(sh, st)
    best = np.argmax(q @ k.T - .5 * (k * k).sum(1), 1)
    win = np.sin(np.pi * (np.arange(2 * P) + .5) / (2 * P)); win = np.outer(win, win)[..., None].astype('f4')
    out = np.zeros((pad.shape[0] * 2, pad.shape[1] * 2, 3), 'f4')
    for n, b in enumerate(best):
        y, x = n // C * 2 * S, n % C * 2 * S; sy, sx = b // c * st * 2, b % c * st * 2
        out[y:y + 2 * P, x:x + 2 * P] += win * fine[sy:sy + 2 * P, sx:sx + 2 * P]
    return out[2 * S:2 * S + image.shape[0], 2 * S:2 * S + image.shape[1]]
