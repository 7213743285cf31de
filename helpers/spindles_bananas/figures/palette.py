"""The colours of every figure, and their names in a legend."""

#: The observed data and each model keep one colour throughout the book. The colours come from
#: Okabe and Ito's palette and Paul Tol's, both made for readers with colour blindness.
COLORS = {
    "observed": "#222222",
    "prior": "#888888",
    "constant": "#0072B2",
    "proportional": "#882255",
    "independent": "#999933",
    "linear": "#E69F00",
    "poisson": "#56B4E9",
    "negative_binomial": "#D55E00",
    "tight_prior": "#CC79A7",
    "hurdle": "#009E73",
    "spindle": "#0072B2",
    "michaelis_menten": "#332288",
    "hill": "#AA4499",
    "logistic": "#117733",
    "exponential": "#CC6677",
    "trouble": "#CC3311",
}
#: The legend label of each model.
LABELS = {
    "constant": "constant noise",
    "proportional": "proportional noise",
    "independent": "independent size",
    "linear": "linear",
    "poisson": "Poisson",
    "negative_binomial": "negative binomial",
    "tight_prior": "negative binomial, tight prior",
    "hurdle": "hurdle",
    "spindle": "spindle curve",
    "michaelis_menten": "Michaelis–Menten",
    "hill": "Hill",
    "logistic": "logistic",
    "exponential": "exponential",
}
#: For series that are not models, such as chains and days.
SERIES = ["#4477AA", "#EE6677", "#228833", "#CCBB44", "#66CCEE", "#AA3377"]
