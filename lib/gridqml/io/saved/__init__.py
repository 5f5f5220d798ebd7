"""Fitted models as plain data: a list of steps, each with its arrays.

The steps say what a model computes, and nothing of the classes that fitted it. So a file outlives
changes to those classes and to scikit-learn, and loading it can run nothing but these steps.
"""
